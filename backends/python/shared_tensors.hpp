// Copies of a problem's tensors, in memory that Python maps too.
#pragma once

#include <span>

#include "backends/python/connection.hpp"
#include "benchrnn/backend.h"
#include "ref/tensor.hpp"

namespace benchrnn::python {

class SharedTensors {
 public:
  // With `splits_bias` there is one more tensor, bias_parts: f32 of L, D, 2 G, hidden_channels.
  // Its first G gates are the input biases, and the others the recurrent ones.
  SharedTensors(const benchrnn_problem& problem, bool splits_bias);
  SharedTensors(const SharedTensors&) = delete;
  ~SharedTensors();

  [[nodiscard]] size_t bytes() const { return bytes_; }
  // The file to map, and each tensor's place and layout in it.
  [[nodiscard]] Json description() const;
  void load(void* const* data);
  void store() const;

 private:
  void write_bias_parts();

  const benchrnn_problem& problem_;
  std::array<size_t, BENCHRNN_TENSOR_COUNT> offsets_{};
  std::array<void*, BENCHRNN_TENSOR_COUNT> data_{};
  benchrnn_tensor bias_parts_{};
  size_t bias_parts_offset_ = 0, bytes_ = 0;
  int file_ = -1;
  std::byte* memory_ = nullptr;
};

}  // namespace benchrnn::python
