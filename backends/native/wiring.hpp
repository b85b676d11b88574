// Finds a sweep's views among the problem's tensors and the buffers.
#pragma once

#include "cuda/mirrors.hpp"
#include "native/buffers.hpp"

namespace benchrnn::native {

// Some gates' channels of a view that has them all.
View gates_of(const View& view, const Sweep& sweep, int first, int count);
View own_steps(const View& sequence, const Sweep& sweep);
// The sweep's steps of the gates that the input product reaches: all but an LBR cell's last.
View input_gates(const Sweep& sweep);

struct Wiring {
  [[nodiscard]] Sweep sweep(int direction) const;
  [[nodiscard]] const LayerBuffers& own() const {
    return buffers.layers.at(static_cast<size_t>(layer));
  }
  // The share of a layer's sweep that starts at `first_step`.
  [[nodiscard]] Sweep part_of(const Sweep& whole, int direction, int64_t first_step,
                              int64_t most_steps) const;
  // A weights tensor or its gradient, as inputs by outputs.
  [[nodiscard]] View matrix(benchrnn_tensor_id id, int direction) const;
  // The rows of the input weights' gradient that a narrower layer of a joined stack leaves.
  [[nodiscard]] View unused_gradient(int direction) const;
  // A direction's part of a sequence that has the channels of dst_layer.
  [[nodiscard]] View own_channels(const View& sequence, int direction) const;
  // Where the layer's directions are combined, if they are.
  [[nodiscard]] View combined_output() const;
  // The input that both directions read, before any copy is made of it, if they do.
  [[nodiscard]] View common_input() const;
  [[nodiscard]] bool copies_input() const;
  [[nodiscard]] View input(int direction) const;
  [[nodiscard]] View diff_between_layers(int direction) const;
  [[nodiscard]] View diff_input(int direction) const;
  [[nodiscard]] View diff_output(int direction) const;

  const benchrnn_problem& problem;
  const cuda::Device& device;
  const cuda::Mirrors& tensors;
  const Buffers& buffers;
  int64_t layer;
};

}  // namespace benchrnn::native
