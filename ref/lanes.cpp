#include "ref/lanes.hpp"

#include <malloc.h>
#include <sys/mman.h>

#include <algorithm>
#include <new>

namespace benchrnn::ref {

LaneArray::LaneArray(size_t count) : size_(count) {
  constexpr size_t kHugePage = size_t{2} << 20;
  const size_t needed = (count + 1) * sizeof(Lanes);
  const size_t alignment = needed >= kHugePage ? kHugePage : sizeof(Lanes);
  const size_t bytes = (needed + alignment - 1) / alignment * alignment;
  // Some builds of jemalloc replace free() and memalign(), but not aligned_alloc().
  storage_.reset(static_cast<Lanes*>(memalign(alignment, bytes)));
  if (!storage_) throw std::bad_alloc();
  // Faulting in small pages would cost as much as the arithmetic.
  if (alignment == kHugePage) madvise(storage_.get(), bytes, MADV_HUGEPAGE);
}

LaneArray LaneArray::zeros(size_t count) {
  LaneArray array(count);
  std::ranges::fill(array.first(count), Lanes{});
  return array;
}

}  // namespace benchrnn::ref
