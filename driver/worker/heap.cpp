#include "driver/worker/heap.hpp"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <utility>

#include "driver/data/memory_limit.hpp"

namespace benchrnn {

void use_huge_pages_for_heap() {
  constexpr int kBytes = 512 << 20, kUsualMappings = 65536;
  static bool is_done = false;
  if (std::exchange(is_done, true) || is_address_space_limited()) return;
  // One block grows the heap, which keeps that size once the block is freed.
  mallopt(M_TRIM_THRESHOLD, kBytes + (64 << 20));
  mallopt(M_MMAP_MAX, 0);
  void* block = std::aligned_alloc(sysconf(_SC_PAGESIZE), kBytes);
  mallopt(M_MMAP_MAX, kUsualMappings);
  if (block != nullptr) madvise(block, kBytes, MADV_HUGEPAGE);
  std::free(block);
}

}  // namespace benchrnn
