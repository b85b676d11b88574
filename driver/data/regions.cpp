#include "driver/data/regions.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <bit>
#include <map>
#include <memory>
#include <mutex>
#include <new>
#include <vector>

namespace benchrnn {
namespace {

using Bytes = std::span<std::byte>;

constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kMostIdleBytes = size_t{2} << 30;

struct IdleRegions {
  std::mutex mutex;
  std::map<size_t, std::vector<std::byte*>> small;  // by size, a power of two
  // A large region is put together from the pages of earlier ones, each piece a mapping of its own.
  std::vector<Bytes> pieces;
  size_t piece_bytes = 0;
  std::map<std::byte*, std::vector<Bytes>> lent;
};

IdleRegions& idle() {
  static IdleRegions regions;
  return regions;
}

size_t page_size() {
  static const size_t size = sysconf(_SC_PAGESIZE);
  return size;
}

std::span<std::byte> map_region(size_t bytes, size_t alignment) {
  const size_t page = page_size();
  const size_t reserved = bytes + alignment + page;
  void* mapping = mmap(nullptr, reserved, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  auto* const first = static_cast<std::byte*>(mapping);
  void* aligned = first + page;
  size_t space = reserved - page;
  auto* const start = static_cast<std::byte*>(std::align(alignment, bytes, aligned, space));
  if (start - page > first) munmap(first, start - page - first);
  if (space > bytes + page) munmap(start + bytes + page, space - bytes - page);
  if (mprotect(start, bytes, PROT_READ | PROT_WRITE) != 0) {
    munmap(start - page, bytes + 2 * page);
    throw std::bad_alloc();
  }
  return {start, bytes};
}

Bytes take_large(size_t bytes, bool huge_pages) {
  IdleRegions& pool = idle();
  const Bytes region = map_region((bytes + kHugePage - 1) / kHugePage * kHugePage, kHugePage);
  std::vector<Bytes>& pieces = pool.lent[region.data()];
  Bytes rest = region;
  while (huge_pages && !rest.empty() && !pool.pieces.empty()) {
    Bytes& piece = pool.pieces.back();
    const size_t size = std::min(piece.size(), rest.size());
    if (mremap(piece.data(), size, size, MREMAP_MAYMOVE | MREMAP_FIXED, rest.data()) == MAP_FAILED)
      break;
    pieces.push_back(rest.first(size));
    rest = rest.subspan(size);
    piece = piece.subspan(size);
    pool.piece_bytes -= size;
    if (piece.empty()) pool.pieces.pop_back();
  }
  if (rest.empty()) return region;
  pieces.push_back(rest);
  if (huge_pages) madvise(rest.data(), rest.size(), MADV_HUGEPAGE);
  return region;
}

void return_large(Bytes region, bool huge_pages) {
  IdleRegions& pool = idle();
  munmap(region.data() - page_size(), page_size());
  munmap(region.data() + region.size(), page_size());
  const auto lent = pool.lent.extract(region.data());
  for (const Bytes piece : lent.mapped()) {
    if (huge_pages && pool.piece_bytes + piece.size() <= kMostIdleBytes) {
      pool.pieces.push_back(piece);
      pool.piece_bytes += piece.size();
    } else {
      munmap(piece.data(), piece.size());
    }
  }
}

}  // namespace

std::span<std::byte> take_region(size_t bytes, bool huge_pages) {
  const std::scoped_lock lock(idle().mutex);
  if (bytes > kHugePage / 2) return take_large(bytes, huge_pages);
  bytes = std::max(std::bit_ceil(bytes), page_size());
  std::vector<std::byte*>& waiting = idle().small[bytes];
  if (waiting.empty()) return map_region(bytes, page_size());
  const std::span region(waiting.back(), bytes);
  waiting.pop_back();
  return region;
}

void return_region(std::span<std::byte> region, bool huge_pages) {
  const std::scoped_lock lock(idle().mutex);
  if (region.size() >= kHugePage) return return_large(region, huge_pages);
  idle().small[region.size()].push_back(region.data());
}

size_t idle_region_bytes() {
  const std::scoped_lock lock(idle().mutex);
  return idle().piece_bytes;
}

}  // namespace benchrnn
