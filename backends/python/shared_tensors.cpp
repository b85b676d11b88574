#include "backends/python/shared_tensors.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <utility>

#include "benchrnn/module.hpp"
#include "benchrnn/two_biases.hpp"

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
  if (bias_parts_.rank != 0) split_biases();
}

void SharedTensors::store() const {
  for (size_t id = 0; id < data_.size(); ++id) {
    if (data_[id] != nullptr)
      std::memcpy(data_[id], memory_ + offsets_[id], span_bytes(problem_.tensors[id]));
  }
}

void SharedTensors::split_biases() {
  const benchrnn_tensor& tensor = problem_.tensors[BENCHRNN_BIAS];
  const ref::View bias{memory_ + offsets_[BENCHRNN_BIAS], ref::Type(tensor.type), tensor.rank,
                       std::to_array(tensor.dims), std::to_array(tensor.strides)};
  const int64_t stored = bias.dims[2], gates = bias_parts_.dims[2] / 2, width = bias.width();
  auto* parts = reinterpret_cast<float*>(memory_ + bias_parts_offset_);
  std::vector<double> values(width);
  for (int64_t line = 0; line < bias.lines(); ++line) {
    const int64_t gate = line % stored;
    float* input = parts + (line / stored * 2 * gates + std::min(gate, gates - 1)) * width;
    float* recurrent = input + gates * width;
    bias.read(line, 0, values);
    for (int64_t at = 0; at < width; ++at) {
      const auto value = static_cast<float>(values[at]);
      if (stored > gates && gate >= gates - 1) {
        // A linear-before-reset candidate has its two biases already.
        (gate == gates ? recurrent : input)[at] = value;
      } else {
        const BiasParts split = split_bias(value, tensor.type, line * width + at);
        input[at] = split.input;
        recurrent[at] = split.recurrent;
      }
    }
  }
}

}  // namespace benchrnn::python
