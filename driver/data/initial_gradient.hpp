#pragma once

#include <vector>

#include "ref/tensor.hpp"

namespace benchrnn {

// What a parameter's gradient holds before a backend adds to it. It has rank one, so that the
// checker need neither keep nor draw it again.
struct InitialGradient {
  std::vector<float> by_line, by_channel;  // both empty: the backend overwrites the gradient

  [[nodiscard]] double line(int64_t at) const { return by_line.empty() ? 0 : by_line[at]; }
  [[nodiscard]] double channel(int64_t at) const { return by_line.empty() ? 0 : by_channel[at]; }
};

using InitialGradients = ref::PerTensor<InitialGradient>;

}  // namespace benchrnn
