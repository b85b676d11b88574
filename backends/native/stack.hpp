// Takes a problem through its layers. Only the recurrence is sequential: the gradients of the
// weights are each one product over all steps, and the input product is one for each sweep.
#pragma once

#include <utility>
#include <vector>

#include "cuda/device_context.hpp"
#include "native/queues.hpp"
#include "native/wiring.hpp"

namespace benchrnn::native {

Chip chip_of(const cuda::Device& device);

class Stack {
 public:
  Stack(cuda::DeviceContext& context, Implementation implementation);

  void load_constants() const;
  void forward();
  void backward();

  [[nodiscard]] const Buffers& buffers() const { return buffers_; }

 private:
  using Sweeps = std::vector<Sweep>;  // one for each direction

  // One layer in one pass.
  struct Layer {
    Wiring wiring;
    benchrnn_pass pass;
    const Schedule& schedule;
    Sweeps whole;
    std::vector<std::pair<View, View>> transpositions;  // of input weights: to, from
  };

  [[nodiscard]] Layer layer_of(int64_t index, benchrnn_pass pass) const;

  void widen_weights() const;
  void copy_input(const Wiring& wiring) const;
  void run_layer(const Layer& layer);
  void run_wavefront(const std::vector<Layer>& layers);
  void run_sweep(const Layer& layer, int64_t index, Queue& queue, const Queue* feeder = nullptr);
  // What a recurrence kernel needs done before a sweep, if anything, beside the input product.
  [[nodiscard]] Task preparation(const Layer& layer, bool is_first) const;
  void run_recurrence(const Layer& layer, const Sweeps& sweeps, bool is_first, Queue& queue) const;
  void finish_output(const Layer& layer) const;
  void recompute_layer(int64_t index);
  [[nodiscard]] static std::vector<Task> gradient_tasks(const Layer& layer);

  const benchrnn_problem& problem_;
  const cuda::Device& device_;
  const cuda::Mirrors& tensors_;
  cudaStream_t stream_;
  Implementation implementation_;
  Buffers buffers_;
  Queues queues_;
};

}  // namespace benchrnn::native
