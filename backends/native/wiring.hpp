// Finds a sweep's views among the problem's tensors and the buffers.
#pragma once

#include "cuda/mirrors.hpp"
#include "native/buffers.hpp"

namespace benchrnn::native {

struct Wiring {
  [[nodiscard]] Sweep sweep(int direction) const;
  // The share of a layer's sweep that starts at `first_step` and fits the gates' buffer.
  [[nodiscard]] Sweep part_of(const Sweep& whole, int direction, int first_step) const;
  // A weights tensor or its gradient, as inputs by outputs.
  [[nodiscard]] View matrix(benchrnn_tensor_id id, int direction) const;
  // A direction's part of dst_layer or its gradient.
  [[nodiscard]] View own_channels(benchrnn_tensor_id id, int direction) const;
  [[nodiscard]] View input(int direction) const;
  [[nodiscard]] View diff_input(int direction) const;

  const benchrnn_problem& problem;
  const cuda::Device& device;
  const cuda::Mirrors& tensors;
  const Buffers& buffers;
  int64_t layer;
};

}  // namespace benchrnn::native
