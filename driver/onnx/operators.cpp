#include "driver/onnx/operators.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "driver/onnx/indexing.hpp"
#include "driver/onnx/storage.hpp"
#include "ref/simd/convert.hpp"

namespace benchrnn::onnx {
namespace {

using Op = const Operation&;

// Past this many operators for each element, a value does not count as a constant.
constexpr int64_t kMostCost = 1000;
// Of axes, sizes and the like.
constexpr int64_t kLongestList = 4096;

ValuePointer given(Op op, size_t index) {
  ValuePointer value = op.input(index);
  require(value != nullptr);
  return value;
}

ValuePointer shaped(Op op, size_t index) {
  ValuePointer value = given(op, index);
  require(value->dims.has_value());
  return value;
}

ValuePointer constant(Op op, size_t index) {
  ValuePointer value = given(op, index);
  require(value->is_constant());
  return value;
}

// A list that is an input, or in older operator sets an attribute. Empty if it is neither.
Dims list(Op op, size_t index, std::string_view name) {
  if (const auto attribute = op.attribute(name)) return attribute->integers(AttributeProto::kInts);
  if (op.input(index) == nullptr) return {};
  const ValuePointer value = constant(op, index);
  require(elements_of(*value->dims) <= kLongestList);
  Dims numbers(elements_of(*value->dims));
  for (int64_t at = 0; at < std::ssize(numbers); ++at) {
    require(!std::isnan(value->at(at)));
    numbers[at] = static_cast<int64_t>(std::clamp(value->at(at), -0x1p62, 0x1p62));
  }
  return numbers;
}

// A negative axis counts from the last.
size_t axis_in(int64_t axis, int64_t rank) {
  require(axis >= -rank && axis < rank);
  return axis < 0 ? axis + rank : axis;
}

double rounded(DataType type, double value) {
  if (type == DataType::f64 || !std::isfinite(value)) return value;
  auto single = static_cast<float>(value);
  if (type == DataType::f16 || type == DataType::bf16) {
    round_to(format_of(type == DataType::f16 ? ref::Type::f16 : ref::Type::bf16), {&single, 1});
  } else if (type != DataType::f32) {
    return std::trunc(value);
  }
  return single;
}

Value converted(const ValuePointer& source, DataType type) {
  if (source->type == type) return *source;
  if (!source->is_constant()) return {type, source->dims};
  return {type, source->dims, [=](int64_t index) { return rounded(type, source->at(index)); },
          source->cost + 1};
}

Value combined(const ValuePointer& left, const ValuePointer& right, DataType type, auto function) {
  const Dims dims = common_shape(*left->dims, *right->dims);
  const auto at = [type, function, a = broadcast(left, dims).at, b = broadcast(right, dims).at](
                      int64_t index) { return rounded(type, function(a(index), b(index))); };
  return {type, dims, at, left->cost + right->cost + 3};
}

template <class Function>
Value arithmetic(Op op) {
  const ValuePointer left = constant(op, 0);
  return combined(left, constant(op, 1), left->type, Function());
}

Value dequantize(Op op) {
  ValuePointer levels = constant(op, 0);
  require(op.integer("block_size", 0) == 0);
  // One value, or one for each place along the axis.
  const auto along_axis = [&](size_t index) {
    const ValuePointer value = constant(op, index);
    Dims dims(levels->rank(), 1);
    if (const int64_t count = elements_of(*value->dims); count != 1)
      dims[axis_in(op.integer("axis", 1), levels->rank())] = count;
    return std::make_shared<const Value>(reshaped(*value, dims));
  };
  if (op.input(2) != nullptr)
    levels = std::make_shared<Value>(combined(levels, along_axis(2), DataType::f64, std::minus()));
  const ValuePointer scale = along_axis(1);
  return combined(levels, scale, scale->type, std::multiplies());
}

Value literal(Op op) {
  using A = AttributeProto;
  if (const auto tensor = op.attribute("value")) return op.stored(tensor->message(A::kT));
  if (const auto it = op.attribute("value_ints"))
    return constant_of(DataType::s64, it->integers(A::kInts));
  if (const auto it = op.attribute("value_floats"))
    return constant_of(DataType::f32, it->reals<float>(A::kFloats));
  if (const auto it = op.attribute("value_int"))
    return reshaped(constant_of(DataType::s64, Dims{it->integer(A::kI)}), {});
  if (const auto it = op.attribute("value_float"))
    return reshaped(constant_of(DataType::f32, it->reals<float>(A::kF)), {});
  throw Unknown();
}

// Broadcasts a constant. If the shape is not a constant, only the source is remembered.
Value expanded(const ValuePointer& source, Op op, size_t shape_input) {
  require(source->is_constant());
  if (!given(op, shape_input)->is_constant())
    return {.type = source->type, .is_zeros = source->is_zeros, .repeated = source};
  Value value = broadcast(source, common_shape(*source->dims, list(op, shape_input, "shape")));
  value.is_zeros = source->is_zeros;
  return value;
}

Value constant_of_shape(Op op) {
  const auto tensor = op.attribute("value");
  Value element = tensor ? op.stored(tensor->message(AttributeProto::kT))
                         : constant_of(DataType::f32, std::vector{0.0});
  element = reshaped(element, {});
  element.is_zeros = element.is_constant() && element.at(0) == 0;
  return expanded(std::make_shared<Value>(element), op, 0);
}

Value shape(Op op) {
  require(!op.attribute("start") && !op.attribute("end"));
  const Dims dims = *shaped(op, 0)->dims;
  require_fixed(dims);
  return constant_of(DataType::s64, dims);
}

Value reshape(Op op) {
  const ValuePointer source = given(op, 0);
  Dims dims = list(op, 1, "shape");
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    require(dims[axis] >= kOpen);
    if (dims[axis] != 0 || op.integer("allowzero", 0) != 0) continue;
    dims[axis] = static_cast<int64_t>(axis) < source->rank() ? (*source->dims)[axis] : kOpen;
  }
  const auto rest = std::ranges::find(dims, kOpen);
  if (rest != dims.end() && source->dims && count_of(*source->dims)) {
    *rest = 1;
    require(elements_of(dims) > 0);
    *rest = elements_of(*source->dims) / elements_of(dims);
  }
  return reshaped(*source, dims);
}

Value squeeze(Op op) {
  const ValuePointer source = shaped(op, 0);
  Dims dims = *source->dims;
  const Dims axes = list(op, 1, "axes");
  constexpr int64_t kGone = -2;
  for (const int64_t axis : axes) dims[axis_in(axis, source->rank())] = kGone;
  if (axes.empty()) require_fixed(dims);
  std::erase(dims, axes.empty() ? 1 : kGone);
  return reshaped(*source, dims);
}

Value unsqueeze(Op op) {
  const ValuePointer source = shaped(op, 0);
  Dims dims = *source->dims, axes = list(op, 1, "axes");
  const int64_t rank = source->rank() + std::ssize(axes);
  require(rank <= kMostAxes);
  for (int64_t& axis : axes) axis = static_cast<int64_t>(axis_in(axis, rank));
  std::ranges::sort(axes);
  require(std::ranges::adjacent_find(axes) == axes.end());
  for (const int64_t axis : axes) dims.insert(dims.begin() + axis, 1);
  return reshaped(*source, dims);
}

Value transpose(Op op) {
  const ValuePointer source = shaped(op, 0);
  Dims in_order(source->rank()), order = list(op, 1, "perm");
  std::iota(in_order.begin(), in_order.end(), 0);
  if (order.empty()) order.assign(in_order.rbegin(), in_order.rend());
  require(std::ranges::is_permutation(order, in_order));
  const auto permuted = [&](const Dims& values) {
    Dims result = order;
    for (int64_t& axis : result) axis = values[axis];
    return result;
  };
  if (!source->is_constant()) return {source->type, permuted(*source->dims)};
  return strided(source, permuted(*source->dims), permuted(row_major_strides(*source->dims)), 0);
}

Value slice(Op op) {
  const ValuePointer source = constant(op, 0);
  const Dims starts = list(op, 1, "starts"), ends = list(op, 2, "ends");
  Dims axes = list(op, 3, "axes"), steps = list(op, 4, "steps");
  while (op.input(3) == nullptr && axes.size() < starts.size()) axes.push_back(std::ssize(axes));
  if (steps.empty()) steps.assign(starts.size(), 1);
  require(ends.size() == starts.size() && axes.size() == starts.size() &&
          steps.size() == starts.size());
  Dims dims = *source->dims, strides = row_major_strides(dims);
  int64_t offset = 0;
  for (size_t at = 0; at < starts.size(); ++at) {
    const size_t axis = axis_in(axes[at], source->rank());
    const int64_t size = dims[axis];
    require(size > 0 && steps[at] != 0);
    const int64_t step = std::clamp(steps[at], -size, size), back = step < 0 ? 1 : 0;
    const auto place = [&](int64_t index, int64_t lowest) {
      return std::clamp(index < 0 ? index + size : index, lowest, size - back);
    };
    const int64_t start = place(starts[at], 0), end = place(ends[at], -back);
    dims[axis] = std::max<int64_t>(0, (end - start + step + (step < 0 ? 1 : -1)) / step);
    offset += start * strides[axis];
    strides[axis] *= dims[axis] > 1 ? step : 1;
  }
  return strided(source, dims, strides, offset);
}

Value split(Op op) {
  const ValuePointer source = constant(op, 0);
  Dims dims = *source->dims, sizes = list(op, 1, "split");
  const size_t axis = axis_in(op.integer("axis", 0), source->rank());
  const Dims strides = row_major_strides(dims);
  const auto parts = static_cast<int64_t>(op.outputs);
  if (sizes.empty()) sizes.assign(parts, (dims[axis] + parts - 1) / parts);
  require(std::ssize(sizes) == parts && std::ranges::min(sizes) >= 0);
  int64_t start = 0;
  for (size_t at = 0; at < op.output; ++at) start += std::min(sizes[at], dims[axis] - start);
  dims[axis] = std::min(sizes[op.output], dims[axis] - start);
  return strided(source, dims, strides, start * strides[axis]);
}

Value concat(Op op) {
  const size_t axis = axis_in(op.integer("axis", 0), constant(op, 0)->rank());
  std::vector<ValuePointer> parts(op.inputs);
  for (size_t at = 0; at < parts.size(); ++at) parts[at] = constant(op, at);
  return concatenated(parts, axis);
}

Value gather(Op op) {
  const ValuePointer source = constant(op, 0);
  return gathered(source, constant(op, 1), axis_in(op.integer("axis", 0), source->rank()));
}

// Y has the steps and the rows of X, which the next layer of a stack then has too.
Value recurrent(Op op) {
  const ValuePointer x = shaped(op, 0);
  require(op.output == 0 && x->rank() == 3 && op.integer("layout", 0) == 0);
  return {x->type, Dims{(*x->dims)[0], kOpen, (*x->dims)[1], kOpen}};
}

struct Operator {
  Value (*result)(Op);
  bool keeps_zeros;  // if its first input is all zeros, so is its output
};

const std::map<std::string_view, Operator>& operators() {
  static const std::map<std::string_view, Operator> table{
      {"Constant", {literal, false}},
      {"ConstantOfShape", {constant_of_shape, false}},
      {"Identity", {[](Op op) { return *given(op, 0); }, true}},
      {"Cast",
       {[](Op op) { return converted(given(op, 0), DataType(op.integer("to", 0))); }, true}},
      {"CastLike",
       {[](Op op) {
          require(given(op, 1)->type != DataType::undefined);
          return converted(given(op, 0), given(op, 1)->type);
        },
        true}},
      {"Shape", {shape, false}},
      {"Reshape", {reshape, true}},
      {"Squeeze", {squeeze, true}},
      {"Unsqueeze", {unsqueeze, true}},
      {"Transpose", {transpose, true}},
      {"Slice", {slice, true}},
      {"Split", {split, true}},
      {"Concat", {concat, false}},
      {"Gather", {gather, true}},
      {"Expand", {[](Op op) { return expanded(given(op, 0), op, 1); }, true}},
      {"Add", {arithmetic<std::plus<>>, false}},
      {"Sub", {arithmetic<std::minus<>>, false}},
      {"Mul", {arithmetic<std::multiplies<>>, false}},
      {"Div", {arithmetic<std::divides<>>, false}},
      {"DequantizeLinear", {dequantize, false}},
      {"LSTM", {recurrent, false}},
      {"GRU", {recurrent, false}},
      {"RNN", {recurrent, false}},
  };
  return table;
}

}  // namespace

Value result_of(const Operation& operation) {
  const auto found = operators().find(operation.type);
  if (found == operators().end()) return {};
  Value value;
  try {
    value = found->second.result(operation);
    require(value.rank() <= kMostAxes);
  } catch (const Unknown&) {
    value = {};
  }
  if (value.cost > kMostCost) value.at = nullptr;
  if (found->second.keeps_zeros && operation.input(0) != nullptr)
    value.is_zeros = operation.input(0)->is_zeros;
  return value;
}

}  // namespace benchrnn::onnx
