#include "driver/worker/heap.hpp"

#include <malloc.h>
#include <sys/mman.h>

#include <cstdlib>
#include <memory>
#include <utility>

#include "driver/data/memory_limit.hpp"
#include "driver/data/regions.hpp"

namespace benchrnn {

void use_huge_pages_for_heap() {
  constexpr int kBytes = 512 << 20, kUsualMappings = 65536;
  static bool is_done = false;
  if (std::exchange(is_done, true) || is_address_space_limited()) return;
  // One block grows the heap, which keeps that size once the block is freed.
  mallopt(M_TRIM_THRESHOLD, kBytes + (64 << 20));
  mallopt(M_MMAP_MAX, 0);
  void* block = std::malloc(kBytes);  // not aligned_alloc, which a preloaded allocator may lack
  mallopt(M_MMAP_MAX, kUsualMappings);
  void* first_page = block;
  size_t bytes = kBytes;
  if (block != nullptr && std::align(page_size(), page_size(), first_page, bytes) != nullptr)
    madvise(first_page, bytes - bytes % page_size(), MADV_HUGEPAGE);
  std::free(block);
}

}  // namespace benchrnn
