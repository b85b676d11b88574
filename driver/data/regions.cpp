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

constexpr size_t kHugePage = size_t{2} << 20;

struct IdleRegions {
  std::mutex mutex;
  std::map<size_t, std::vector<std::byte*>> small;  // by size, a power of two
  std::multimap<size_t, std::byte*> large;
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

void unmap_region(std::byte* start, size_t bytes) {
  munmap(start - page_size(), bytes + 2 * page_size());
}

std::span<std::byte> take_large(size_t bytes, bool huge_pages) {
  auto& large = idle().large;
  bytes = (bytes + kHugePage - 1) / kHugePage * kHugePage;
  const auto fitting = large.lower_bound(bytes);
  if (huge_pages && fitting != large.end() && fitting->first <= bytes + bytes / 2) {
    const std::span region(fitting->second, fitting->first);
    large.erase(fitting);
    return region;
  }
  // Giving back at least as much keeps the peak near what one case needs.
  for (size_t freed = 0; freed < 2 * bytes && !large.empty(); large.erase(std::prev(large.end()))) {
    unmap_region(large.rbegin()->second, large.rbegin()->first);
    freed += large.rbegin()->first;
  }
  const std::span region = map_region(bytes, kHugePage);
  if (huge_pages) madvise(region.data(), bytes, MADV_HUGEPAGE);
  return region;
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
  if (region.size() < kHugePage) {
    idle().small[region.size()].push_back(region.data());
  } else if (huge_pages) {
    idle().large.emplace(region.size(), region.data());
  } else {
    unmap_region(region.data(), region.size());
  }
}

size_t idle_region_bytes() {
  const std::scoped_lock lock(idle().mutex);
  size_t bytes = 0;
  for (const auto& [size, start] : idle().large) bytes += size;
  return bytes;
}

}  // namespace benchrnn
