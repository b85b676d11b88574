// Takes a problem through its layers. Only the recurrence is sequential: the input product and the
// gradients of the weights are each one product over all steps.
#pragma once

#include <vector>

#include "cuda/residence.hpp"
#include "native/wiring.hpp"

namespace benchrnn::native {

class Stack {
 public:
  Stack(cuda::Residence& residence, Implementation implementation);

  void upload_scales() const;
  void forward();
  void backward();

  [[nodiscard]] const Buffers& buffers() const { return buffers_; }

 private:
  using Sweeps = std::vector<Sweep>;  // one for each direction

  [[nodiscard]] Wiring wiring_of(int64_t layer) const;
  [[nodiscard]] Sweeps sweeps_of(int64_t layer) const;

  [[nodiscard]] Sweep with_turned_weights(Sweep sweep, benchrnn_pass pass) const;

  void prepare_inputs() const;
  void forward_layer(int64_t layer, const Sweeps& sweeps);
  void forward_recurrence(const Sweeps& sweeps);
  void finish_output(const Sweeps& sweeps) const;
  void recompute_layer(int64_t layer);
  void backward_recurrence(const Sweeps& sweeps);
  void propagate_to_input(int64_t layer, int direction, const Sweep& sweep);
  void sum_matrix_gradients(int64_t layer, int direction, const Sweep& sweep);
  void sum_vector_gradients(int64_t layer, int direction, const Sweep& sweep) const;

  const benchrnn_problem& problem_;
  const cuda::Device& device_;
  const cuda::Mirrors& tensors_;
  cudaStream_t stream_;
  Implementation implementation_;
  Buffers buffers_;
  Gemm gemm_;
  Update gradient_update_;
};

}  // namespace benchrnn::native
