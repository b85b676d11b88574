#include "driver/host/tlb.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <new>

namespace benchrnn {
namespace {

constexpr size_t kPage = 4096;
// 16,384 pages are several times what any TLB holds, so more would only take longer.
constexpr size_t kMostBytes = size_t{64} << 20;

// Never written, so it costs page tables only.
const volatile char* map_small_pages() {
  void* pages = mmap(nullptr, kMostBytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  madvise(pages, kMostBytes, MADV_NOHUGEPAGE);
  return static_cast<const volatile char*>(pages);
}

}  // namespace

void sweep_tlb(size_t bytes) {
  if (bytes == 0) return;
  static const volatile char* const pages = map_small_pages();
  // Each core has a TLB of its own.
#pragma omp parallel
  for (size_t at = 0; at < std::min(bytes, kMostBytes); at += kPage) {
    [[maybe_unused]] const char touched = pages[at];
  }
}

}  // namespace benchrnn
