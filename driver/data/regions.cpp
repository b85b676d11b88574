#include "driver/data/regions.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <bit>
#include <map>
#include <memory>
#include <mutex>
#include <new>
#include <vector>

#include "driver/data/memory_limit.hpp"

namespace benchrnn {
namespace {

using Bytes = std::span<std::byte>;

constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kMostIdleBytes = size_t{2} << 30;

constexpr size_t kKeptSmallBytes = size_t{12} << 20;

// Idle regions of one size. They are taken from the back.
struct FreeList {
  std::vector<std::byte*> regions;
  size_t unused = 0;  // how many at the front have not been taken since the last release
};

struct IdleRegions {
  std::mutex mutex;
  // By their size and their guards', both powers of two.
  std::map<std::pair<size_t, size_t>, FreeList> small;
  // A large region is put together from the pages of earlier ones, each piece a mapping of its own.
  std::vector<Bytes> pieces;
  size_t piece_bytes = 0;
  std::map<std::byte*, std::vector<Bytes>> lent;
};

IdleRegions& idle() {
  static IdleRegions regions;
  return regions;
}

Bytes map_region(size_t bytes, size_t guard, size_t alignment) {
  const size_t reserved = bytes + alignment - page_size() + 2 * guard;
  void* mapping = mmap(nullptr, reserved, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) throw std::bad_alloc();
  auto* const first = static_cast<std::byte*>(mapping);
  void* aligned = first + guard;
  size_t space = reserved - guard;
  auto* const start = static_cast<std::byte*>(std::align(alignment, bytes, aligned, space));
  if (start - guard > first) munmap(first, start - guard - first);
  if (space > bytes + guard) munmap(start + bytes + guard, space - bytes - guard);
  // A small region is written whole at once, and one call is cheaper than a fault for each page.
  const int flags =
      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | (bytes < kHugePage ? MAP_POPULATE : 0);
  if (mmap(start, bytes, PROT_READ | PROT_WRITE, flags, -1, 0) == MAP_FAILED) {
    munmap(start - guard, bytes + 2 * guard);
    throw std::bad_alloc();
  }
  return {start, bytes};
}

Bytes take_large(size_t bytes, size_t guard, bool huge_pages) {
  IdleRegions& pool = idle();
  const Bytes region =
      map_region((bytes + kHugePage - 1) / kHugePage * kHugePage, guard, kHugePage);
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

void return_large(const Region& region) {
  IdleRegions& pool = idle();
  munmap(region.bytes.data() - region.guard_bytes, region.guard_bytes);
  munmap(region.bytes.data() + region.bytes.size(), region.guard_bytes);
  const auto lent = pool.lent.extract(region.bytes.data());
  for (const Bytes piece : lent.mapped()) {
    if (region.has_huge_pages && pool.piece_bytes + piece.size() <= kMostIdleBytes) {
      pool.pieces.push_back(piece);
      pool.piece_bytes += piece.size();
    } else {
      munmap(piece.data(), piece.size());
    }
  }
}

}  // namespace

size_t page_size() {
  static const size_t size = sysconf(_SC_PAGESIZE);
  return size;
}

Region take_region(size_t bytes, size_t guard_bytes, bool huge_pages) {
  const std::scoped_lock lock(idle().mutex);
  const size_t guard = std::max(std::bit_ceil(guard_bytes), page_size());
  if (bytes > kHugePage / 2) return {take_large(bytes, guard, huge_pages), guard, huge_pages};
  bytes = std::max(std::bit_ceil(bytes), page_size());
  FreeList& list = idle().small[{bytes, guard}];
  if (list.regions.empty()) return {map_region(bytes, guard, page_size()), guard};
  const Bytes region(list.regions.back(), bytes);
  list.regions.pop_back();
  list.unused = std::min(list.unused, list.regions.size());
  return {region, guard};
}

void return_region(const Region& region) {
  const std::scoped_lock lock(idle().mutex);
  const auto& [bytes, guard, has_huge_pages] = region;
  if (is_address_space_limited()) {
    // An idle region and its guards would count against the limit.
    idle().lent.erase(bytes.data());
    munmap(bytes.data() - guard, bytes.size() + 2 * guard);
  } else if (bytes.size() >= kHugePage) {
    return_large(region);
  } else {
    idle().small[{bytes.size(), guard}].regions.push_back(bytes.data());
  }
}

void release_unused_regions() {
  const std::scoped_lock lock(idle().mutex);
  size_t kept = 0;
  for (auto& [sizes, list] : idle().small) {
    const auto [bytes, guard] = sizes;
    const size_t keeps = std::min(list.unused, (kKeptSmallBytes - kept) / bytes);
    kept += keeps * bytes;
    const auto count = static_cast<std::ptrdiff_t>(list.unused - keeps);
    for (std::byte* start : std::span(list.regions).first(count))
      munmap(start - guard, bytes + 2 * guard);
    list.regions.erase(list.regions.begin(), list.regions.begin() + count);
    list.unused = list.regions.size();
  }
}

size_t idle_region_bytes() {
  const std::scoped_lock lock(idle().mutex);
  return idle().piece_bytes;
}

}  // namespace benchrnn
