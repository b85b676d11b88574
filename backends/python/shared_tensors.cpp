#include "backends/python/shared_tensors.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <utility>

#include "benchrnn/module.hpp"
#include "benchrnn/two_biases.hpp"
#include "ref/simd/convert.hpp"

namespace benchrnn::python {
namespace {

constexpr size_t kAlignment = 64;

Json layout_of(const benchrnn_tensor& tensor, size_t offset) {
  constexpr std::array kTypes{"float32", "bfloat16", "float16", "uint8", "int8"};
  return {{"dtype", kTypes.at(tensor.type)},
          {"shape", std::span(tensor.dims, tensor.rank)},
          {"strides", std::span(tensor.strides, tensor.rank)},
          {"offset", offset},
          {"is_named", tensor.any_layout == 0}};
}

}  // namespace

SharedTensors::SharedTensors(const benchrnn_problem& problem, bool splits_bias)
    : problem_(problem) {
  const auto place = [&](const benchrnn_tensor& tensor) {
    return std::exchange(bytes_,
                         bytes_ + (span_bytes(tensor) + kAlignment - 1) / kAlignment * kAlignment);
  };
  std::ranges::transform(problem.tensors, offsets_.begin(), place);
  if (const benchrnn_tensor& bias = problem.tensors[BENCHRNN_BIAS]; splits_bias && bias.rank != 0) {
    const int64_t gates = 2 * problem.tensors[BENCHRNN_WEIGHTS_LAYER].dims[3], width = bias.dims[3];
    bias_parts_ = {4,
                   BENCHRNN_F32,
                   1,
                   {bias.dims[0], bias.dims[1], gates, width},
                   {bias.dims[1] * gates * width, gates * width, width, 1}};
    bias_parts_offset_ = place(bias_parts_);
  }
  file_ = memfd_create("tensors", MFD_CLOEXEC);
  void* memory = ftruncate(file_, static_cast<off_t>(bytes_)) == 0
                     ? mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_SHARED, file_, 0)
                     : MAP_FAILED;
  if (memory == MAP_FAILED) {
    close(file_);
    throw std::bad_alloc();
  }
  memory_ = static_cast<std::byte*>(memory);
}

SharedTensors::~SharedTensors() {
  munmap(memory_, bytes_);
  close(file_);
}

Json SharedTensors::description() const {
  Json layouts;
  for (const ref::Tensor tensor : ref::kTensors) {
    const size_t id = index_of(tensor);
    if (problem_.tensors[id].rank != 0)
      layouts[name_of(tensor)] = layout_of(problem_.tensors[id], offsets_[id]);
  }
  if (bias_parts_.rank != 0) layouts["bias_parts"] = layout_of(bias_parts_, bias_parts_offset_);
  return {{"file", "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(file_)},
          {"layouts", layouts}};
}

void SharedTensors::load(void* const* data) {
  for (size_t id = 0; id < data_.size(); ++id) {
    data_[id] = data[id];
    if (data[id] != nullptr)
      std::memcpy(memory_ + offsets_[id], data[id], span_bytes(problem_.tensors[id]));
  }
  if (bias_parts_.rank != 0) write_bias_parts();
}

void SharedTensors::store() const {
  for (size_t id = 0; id < data_.size(); ++id) {
    if (data_[id] != nullptr)
      std::memcpy(data_[id], memory_ + offsets_[id], span_bytes(problem_.tensors[id]));
  }
}

void SharedTensors::write_bias_parts() {
  const benchrnn_tensor& bias = problem_.tensors[BENCHRNN_BIAS];
  std::vector<double> values(span_bytes(bias) / element_bytes(bias.type));
  ref::decode(ref::Type(bias.type), memory_ + offsets_[BENCHRNN_BIAS], 1, values);
  const std::vector<float> parts =
      split_biases(problem_, [&](int64_t offset) { return static_cast<float>(values[offset]); });
  std::memcpy(memory_ + bias_parts_offset_, parts.data(), span_bytes(bias_parts_));
}

}  // namespace benchrnn::python
