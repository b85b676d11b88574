#include "backends/onnx/ports.hpp"

#include <algorithm>
#include <span>

namespace benchrnn::onnx {
namespace {

// Visits the tensor's elements in the port's order, by their offsets.
template <class Visit>
void walk(std::span<const Axis> axes, int64_t offset, const Visit& visit) {
  for (int64_t at = 0; at < axes[0].size; ++at, offset += axes[0].stride) {
    axes.size() == 1 ? visit(offset) : walk(axes.subspan(1), offset, visit);
  }
}

template <class Element>
void copy_elements(const Port& port, void* tensor, bool is_to_tensor) {
  auto* next = static_cast<Element*>(port.data);
  auto* elements = static_cast<Element*>(tensor);
  walk(port.axes, 0, [&](int64_t offset) {
    is_to_tensor ? elements[offset] = *next++ : * next++ = elements[offset];
  });
}

void copy(const Port& port, void* tensor, bool is_to_tensor) {
  (port.element_bytes() == 2 ? copy_elements<uint16_t> : copy_elements<uint32_t>)(port, tensor,
                                                                                  is_to_tensor);
}

// With one step, the two strides of ntc are equal. With one row, so are those of tnc.
bool is_ntc(const benchrnn_tensor& sequence) {
  return sequence.strides[0] < sequence.strides[1] ||
         (sequence.strides[0] == sequence.strides[1] && sequence.dims[1] > 1);
}

}  // namespace

std::vector<int64_t> Port::dims() const {
  std::vector<int64_t> sizes;
  sizes.reserve(axes.size());
  for (const Axis& axis : axes) sizes.push_back(axis.size);
  return sizes;
}

size_t Port::element_bytes() const {
  return type == DataType::f16 || type == DataType::bf16 ? 2 : 4;
}

size_t Port::bytes() const {
  size_t product = element_bytes();
  for (const Axis& axis : axes) product *= axis.size;
  return product;
}

void Port::gather(const void* tensor) const { copy(*this, const_cast<void*>(tensor), false); }

void Port::scatter(void* tensor) const { copy(*this, tensor, true); }

DataType data_type_of(const benchrnn_problem& problem) {
  const benchrnn_type type = problem.tensors[BENCHRNN_SRC_LAYER].type;
  if (type == BENCHRNN_F32) return DataType::f32;
  return type == BENCHRNN_F16 ? DataType::f16 : DataType::bf16;
}

int64_t directions_of(const benchrnn_problem& problem) {
  return problem.direction == BENCHRNN_CONCAT ? 2 : 1;
}

bool is_batch_major(const benchrnn_problem& problem) {
  return is_ntc(problem.tensors[BENCHRNN_SRC_LAYER]) && is_ntc(problem.tensors[BENCHRNN_DST_LAYER]);
}

std::vector<Port> ports_of(const benchrnn_problem& problem) {
  const bool is_ntc = is_batch_major(problem);
  const int64_t hidden = problem.hidden_channels, directions = directions_of(problem);
  std::vector<Port> ports;
  // `axes` are those of layout=0. With layout=1 the batch comes first.
  const auto add = [&](const char* name, benchrnn_tensor_id id, std::vector<Axis> axes) {
    if (problem.tensors[id].rank == 0) return;
    if (is_ntc) std::rotate(axes.begin(), axes.end() - 2, axes.end() - 1);
    ports.push_back({name, id, data_type_of(problem), std::move(axes), id >= BENCHRNN_DST_LAYER});
  };
  const auto add_state = [&](const char* name, benchrnn_tensor_id id) {
    const int64_t* strides = problem.tensors[id].strides;
    add(name, id,
        {{directions, strides[1]}, {problem.batch, strides[2], "N"}, {hidden, strides[3]}});
  };
  const int64_t* x = problem.tensors[BENCHRNN_SRC_LAYER].strides;
  const int64_t* y = problem.tensors[BENCHRNN_DST_LAYER].strides;
  add("X", BENCHRNN_SRC_LAYER,
      {{problem.steps, x[0], "T"}, {problem.batch, x[1], "N"}, {problem.input_channels, x[2]}});
  if (problem.lengths != nullptr)
    ports.push_back(
        {"sequence_lens", BENCHRNN_TENSOR_COUNT, DataType::s32, {{problem.batch, 1, "N"}}});
  add_state("initial_h", BENCHRNN_SRC_ITER);
  add_state("initial_c", BENCHRNN_SRC_ITER_C);
  add("Y", BENCHRNN_DST_LAYER,
      {{problem.steps, y[0], "T"},
       {directions, hidden * y[2]},
       {problem.batch, y[1], "N"},
       {hidden, y[2]}});
  add_state("Y_h", BENCHRNN_DST_ITER);
  add_state("Y_c", BENCHRNN_DST_ITER_C);
  return ports;
}

}  // namespace benchrnn::onnx
