#pragma once

#include <cstdint>

namespace benchrnn::ref {

// Calls `work` on consecutive pieces of `count` items, on all threads if there are enough.
template <class Work>
void in_pieces(int64_t count, int64_t piece, const Work& work) {
  if (count <= piece) return work(int64_t{0}, count);
#pragma omp parallel for schedule(dynamic)
  for (int64_t first = 0; first < count; first += piece) {
    work(first, first + piece < count ? first + piece : count);
  }
}

}  // namespace benchrnn::ref
