// A library's own scratch memory comes from posix_memalign, where an overrun would pass unseen and
// damage a later case. This program replaces that function, to guard and poison it like a tensor.
#pragma once

#include "driver/data/buffer.hpp"

namespace benchrnn {

// Only OpenMP's threads with a number below this may load a backend.
inline constexpr int kMostLoadingThreads = 8;

// While it lives, this thread's aligned allocations of a page or more are guarded.
class GuardedHeap {
 public:
  explicit GuardedHeap(const BufferStyle& style);
  GuardedHeap(const GuardedHeap&) = delete;
  ~GuardedHeap();
};

// Whether one of this thread's guarded allocations has been written out of bounds since the last
// call.
bool take_heap_damage();

}  // namespace benchrnn
