// The problem's tensors on the device, in the layouts that they have on the host.
#pragma once

#include <array>

#include "cuda/memory.hpp"
#include "cuda/view.hpp"

namespace benchrnn::cuda {

const char* tensor_name(benchrnn_tensor_id id);

class Mirrors {
 public:
  Mirrors(const benchrnn_problem& problem, const Device& device, Memory& memory);

  // With problem.device_pointers the caller's tensors are used in place.
  void upload(void* const* data);
  void download() const;

  [[nodiscard]] std::byte* data(benchrnn_tensor_id id) const { return mirrors_.at(id); }
  [[nodiscard]] const int32_t* lengths() const { return lengths_; }

  // A tensor of steps, batch and channels.
  [[nodiscard]] View sequence(benchrnn_tensor_id id) const;

  // One layer and direction of any other tensor. Its remaining axes are the view's last.
  [[nodiscard]] View part(benchrnn_tensor_id id, int64_t layer, int64_t direction) const;

 private:
  const benchrnn_problem& problem_;
  cudaStream_t stream_;
  std::array<void*, BENCHRNN_TENSOR_COUNT> originals_{};
  std::array<std::byte*, BENCHRNN_TENSOR_COUNT> mirrors_{};
  int32_t* lengths_ = nullptr;
};

}  // namespace benchrnn::cuda
