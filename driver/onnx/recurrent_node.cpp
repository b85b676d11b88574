#include "driver/onnx/recurrent_node.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "driver/onnx/attributes.hpp"
#include "driver/onnx/graph.hpp"

namespace benchrnn::onnx {
namespace {

using ref::Tensor;

// A constant that is made by broadcasting has no size in the file to bound it.
constexpr int64_t kMostLengths = 1 << 20;

std::optional<Input> input_of(Tensor tensor) {
  switch (tensor) {
    case Tensor::src_layer: return Input::x;
    case Tensor::weights_layer: return Input::w;
    case Tensor::weights_iter: return Input::r;
    case Tensor::bias: return Input::b;
    case Tensor::src_iter: return Input::initial_h;
    case Tensor::src_iter_c: return Input::initial_c;
    case Tensor::weights_peephole: return Input::p;
    default: return std::nullopt;
  }
}

void require_standard(const FoundNode& found) {
  const std::string_view type = found.operation.type;
  if (type == "DynamicQuantizeLSTM")
    throw Unsupported{"DynamicQuantizeLSTM takes its int8 scales from the data at each step"};
  if (!found.domain.empty() || (type != "LSTM" && type != "GRU" && type != "RNN")) {
    throw Unsupported{fmt::format("{:?} of the domain {:?} is no standard operator",
                                  type.substr(0, 80), found.domain.substr(0, 80))};
  }
}

// The first of the sizes that the model fixes, or kOpen.
int64_t first_fixed(std::initializer_list<int64_t> sizes) {
  const auto* found = std::ranges::find_if(sizes, [](int64_t size) { return size != kOpen; });
  if (found == sizes.end()) return kOpen;
  if (*found < 1 || *found > INT32_MAX)
    throw Unsupported{fmt::format("it has a size of {}", *found)};
  return *found;
}

// A state's constant: its own, or one of a single row that is broadcast to the batch.
const Value* state_constant(const Value& state, bool is_batch_major) {
  if (state.is_constant()) return &state;
  const Value* row = state.repeated.get();
  return row != nullptr && row->size(is_batch_major ? 0 : 1, 3) == 1 ? row : nullptr;
}

}  // namespace

RecurrentNode::RecurrentNode(const FoundNode& found) : name(found.name) {
  const Operation& node = found.operation;
  try {
    require_standard(found);
    read_attributes(node, problem);
    stated_alphas = static_cast<int32_t>(node.reals("activation_alpha").size());
    stated_betas = static_cast<int32_t>(node.reals("activation_beta").size());
    const size_t inputs = problem.has_cell_state() ? inputs_.size() : size_t(Input::initial_c);
    for (size_t at = 0; at < inputs; ++at) inputs_[at] = node.input(at);
    if (!input(Input::x) || !input(Input::w) || !input(Input::r))
      refuse_damaged("it lacks X, W or R");
    is_batch_major = node.integer("layout", 0) != 0;
    problem.peephole = input(Input::p) != nullptr;
    problem.omitted.bias = input(Input::b) == nullptr;
    problem.omitted.src_iter = !input(Input::initial_h) && !input(Input::initial_c);
    problem.omitted.dst_iter =
        found.outputs.size() < 2 ||
        std::all_of(
            found.outputs.begin() + 1, found.outputs.end(), [](auto it) { return it.empty(); });
    read_type();
    read_sizes(found);
    read_lengths();
  } catch (const Unsupported& it) {
    skip_reason = it.reason;
    problem = {};
  }
}

void RecurrentNode::read_type() {
  for (const Input which : {Input::w, Input::r, Input::x}) {
    switch (input(which)->type) {
      case DataType::undefined: continue;
      case DataType::f32: return;
      case DataType::f16: type = ref::Type::f16; return;
      case DataType::bf16: type = ref::Type::bf16; return;
      case DataType::f64: throw Unsupported{"it is in f64, which no --cfg has"};
      default:
        refuse_damaged(
            fmt::format("its {} is not of a floating-point type", kInputNames[size_t(which)]));
    }
  }
}

void RecurrentNode::read_sizes(const FoundNode& found) {
  const auto size = [&](Input which, size_t axis, int64_t rank = 3) {
    return input(which) ? input(which)->size(axis, rank) : kOpen;
  };
  const size_t rows = is_batch_major ? 0 : 1;
  const int64_t hidden =
      first_fixed({found.operation.integer("hidden_size", kOpen), size(Input::r, 2)});
  const int64_t inputs = first_fixed({size(Input::w, 2), size(Input::x, 2)});
  if (hidden == kOpen || inputs == kOpen)
    throw Unsupported{"its weights are not constants, and the model does not state their shapes"};
  problem.state_channels = problem.hidden_channels = problem.output_channels = hidden;
  problem.input_channels = inputs;
  problem.steps = first_fixed({size(Input::x, 1 - rows)});
  problem.batch = first_fixed({size(Input::x, rows), size(Input::initial_h, rows),
                               size(Input::initial_c, rows), size(Input::sequence_lens, 0, 1)});
  const int64_t directions = problem.directions(), width = problem.gates() * hidden;
  require_shape(Input::w, {directions, width, inputs});
  require_shape(Input::r, {directions, width, hidden});
  require_shape(Input::b, {directions, 2 * width});
  require_shape(Input::p, {directions, 3 * hidden});
  require_shape(Input::sequence_lens, {problem.batch});
  Dims state{directions, directions, hidden};
  state[rows] = problem.batch;
  require_shape(Input::initial_h, state);
  require_shape(Input::initial_c, state);
  state[rows] = 1;
  // Any other broadcast is generated.
  for (const Input which : {Input::initial_h, Input::initial_c}) {
    ValuePointer& it = inputs_[size_t(which)];
    if (it && it->repeated && !it->is_zeros && it->repeated->dims != state)
      it = std::make_shared<Value>();
  }
}

void RecurrentNode::require_shape(Input which, const Dims& expected) const {
  const ValuePointer& value = input(which);
  if (!value || !value->is_constant() || value->dims == expected) return;
  refuse_damaged(fmt::format("its {} has the shape ({}), and needs ({})",
                             kInputNames[size_t(which)], fmt::join(*value->dims, ", "),
                             fmt::join(expected, ", ")));
}

void RecurrentNode::read_lengths() {
  const ValuePointer& lengths = input(Input::sequence_lens);
  is_ragged = lengths != nullptr;
  if (!is_ragged || !lengths->is_constant() || problem.batch > kMostLengths) return;
  for (int64_t row = 0; row < problem.batch; ++row) {
    const double length = lengths->at(row);
    if (!(length >= 1 &&
          length <= static_cast<double>(problem.steps == kOpen ? INT32_MAX : problem.steps)))
      throw Unsupported{fmt::format("one of its sequences has {} steps", length)};
    problem.lengths.push_back(static_cast<int32_t>(length));
  }
  is_ragged = std::ranges::min(problem.lengths) != problem.steps;
  if (!is_ragged) problem.lengths.clear();
}

bool RecurrentNode::has(Tensor tensor) const {
  const std::optional<Input> which = input_of(tensor);
  if (!which || which == Input::x) return false;
  const ValuePointer& value = input(*which);
  if (role_of(tensor) == ref::Role::parameter) return value && value->is_constant();
  // A state that is left out beside the other one is zeros.
  if (!value) return !problem.omitted.src_iter;
  return value->is_zeros || state_constant(*value, is_batch_major) != nullptr;
}

void RecurrentNode::read(Tensor tensor, ref::CellKind cell, const ref::Index& index,
                         std::span<double> values) const {
  const ValuePointer& value = input(input_of(tensor).value_or(Input::x));
  const int64_t direction = index[1], hidden = problem.hidden_channels, gates = problem.gates();
  std::ranges::fill(values, 0);
  const auto add = [&](const Value& source, int64_t first, int64_t stride = 1) {
    for (int64_t at = 0; at < hidden; ++at) values[at] += source.at(first + at * stride);
  };
  if (tensor == Tensor::weights_layer || tensor == Tensor::weights_iter) {
    const int64_t inputs = value->size(2, 3);
    add(*value, (direction * gates + place_of_gate(index[3], gates)) * hidden * inputs + index[2],
        inputs);
  } else if (tensor == Tensor::weights_peephole) {
    add(*value, (direction * 3 + kPeepholePlaces[index[2]]) * hidden);
  } else if (tensor == Tensor::bias) {
    // The two biases are added, but for an LBR cell's candidate: its recurrent bias is gate 3.
    const bool is_apart = cell == ref::CellKind::lbr_gru && index[2] >= 2;
    const int64_t first = direction * 2 * gates + place_of_gate(is_apart ? 2 : index[2], gates);
    if (!is_apart || index[2] == 2) add(*value, first * hidden);
    if (!is_apart || index[2] == 3) add(*value, (first + gates) * hidden);
  } else if (value && !value->is_zeros) {
    const Value& state = *state_constant(*value, is_batch_major);
    // A problem may have more rows than the model, which then repeat.
    const int64_t rows = state.size(is_batch_major ? 0 : 1, 3), row = index[2] % rows;
    add(state, hidden * (is_batch_major ? row * problem.directions() + direction
                                        : direction * rows + row));
  }
}

}  // namespace benchrnn::onnx
