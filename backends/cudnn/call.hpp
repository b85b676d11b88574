// One cuDNN network with its own buffers, and the copies between them and the problem's tensors.
#pragma once

#include <array>
#include <vector>

#include "cuda/copy.hpp"
#include "cuda/device_context.hpp"
#include "cudnn/network.hpp"

namespace benchrnn::cudnn {

class Call {
 public:
  Call(cuda::DeviceContext& context, const Coverage& coverage, cudnnRNNAlgo_t algorithm);

  void pack();
  void forward() const;
  void backward() const;
  void unpack() const;

  // Runs each pass on whatever the buffers hold: some refusals come only then, and cuDNN sets up
  // what it cannot while a graph is being captured.
  void rehearse() const;

  [[nodiscard]] const Network& network() const { return network_; }

 private:
  struct Transfer {
    benchrnn_tensor_id tensor;
    cuda::View original;
    cuda::View packed;
    cuda::CopyOptions options;     // `add` is for the way back
    cuda::View source = original;  // what is packed; absent: zeros
  };

  void add_sequence(benchrnn_tensor_id id);
  void add_state(benchrnn_tensor_id id);
  void add_parameters(std::byte* weight_space, bool gradients);
  void add_parameter(std::byte* weight_space, int64_t pseudo_layer, const Parameter& parameter,
                     benchrnn_tensor_id id);
  void add_input_weights(benchrnn_tensor_id id, const cuda::View& original,
                         const cuda::View& packed, int64_t direction);
  void upload_bias_parts() const;
  void upload_lengths() const;
  void clear(std::byte* weight_space) const;
  [[nodiscard]] bool is_packed(benchrnn_tensor_id id) const;
  [[nodiscard]] bool is_unpacked(benchrnn_tensor_id id) const;

  const cuda::DeviceContext& context_;
  const benchrnn_problem& problem_;
  Coverage coverage_;
  Network network_;
  std::array<std::byte*, BENCHRNN_TENSOR_COUNT> buffers_{};  // of sequences and states
  std::byte* weights_ = nullptr;
  std::byte* weight_gradients_ = nullptr;
  std::byte* bias_parts_ = nullptr;  // as split_biases() gives them
  std::byte* work_ = nullptr;
  std::byte* reserve_ = nullptr;
  int32_t* lengths_ = nullptr;
  std::vector<Transfer> transfers_;
};

}  // namespace benchrnn::cudnn
