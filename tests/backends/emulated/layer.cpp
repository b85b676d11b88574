#include "layer.hpp"

#include <cstddef>
#include <utility>

#include "vector_access.hpp"

namespace test_backend {
namespace {

// Every weight tensor is indexed by layer, direction and row; those of rank 5 then by gate.
constexpr int row_axis = 2;
constexpr int gate_axis = 3;

std::vector<Vector> read_rows(const Layer& owner, const TensorView& tensor, int64_t gate = 0) {
  std::vector<Vector> rows;
  for (int64_t row = 0; tensor && row < tensor.size(row_axis); ++row) {
    rows.push_back(read_vector(tensor, {owner.layer, owner.direction, row, gate}));
  }
  return rows;
}

// The gradient's rows start at `first_row` of the tensor, and there are `count` of them.
void write_rows(const Layer& owner, const TensorView& tensor, const Gradient& gradient,
                int64_t first_row, int64_t count, int64_t gate) {
  std::vector<Vector> rows;
  for (int64_t row = first_row; row < first_row + count; ++row) {
    rows.push_back(owner.problem.overwrite_gradients == 0
                       ? read_vector(tensor, {owner.layer, owner.direction, row, gate})
                       : Vector(tensor.channels()));
  }
  Index index{owner.layer, owner.direction, first_row, gate};
  for (const Vector& row : gradient.added_to(std::move(rows))) {
    write_vector(tensor, index, owner.arithmetic.stored_as(tensor.type(), row));
    ++index[row_axis];
  }
}

void write_gradient(const Layer& owner, const TensorView& tensor, const Gradient& gradient,
                    int64_t gate = 0) {
  write_rows(owner, tensor, gradient, 0, tensor.size(row_axis), gate);
}

void write_gradient(const Layer& owner, const TensorView& tensor,
                    const std::vector<Gradient>& rows) {
  for (int64_t row = 0; row < std::ssize(rows); ++row)
    write_rows(owner, tensor, rows[row], row, 1, 0);
}

Vector column_scales(const float* scales, int64_t count, int64_t gate, int64_t columns) {
  if (count == 0) return {};
  const auto width = static_cast<size_t>(columns);
  return count == 1 ? Vector(scales[0], width) : Vector(scales + (gate * columns), width);
}

// Zeros, if there is none. Four are enough for any cell.
std::vector<Vector> read_bias(const Layer& owner, const TensorView& tensor) {
  return tensor ? read_rows(owner, tensor) : std::vector(4, Vector(owner.problem.hidden_channels));
}

std::vector<Matrix> read_gates(const Layer& owner, const TensorView& tensor) {
  const benchrnn_quantization& quantization = owner.problem.quantization;
  std::vector<Matrix> gates;
  gates.reserve(tensor.size(gate_axis));
  for (int64_t gate = 0; gate < tensor.size(gate_axis); ++gate) {
    gates.emplace_back(owner.arithmetic, read_rows(owner, tensor, gate),
                       column_scales(quantization.weight_scales, quantization.weight_scale_count,
                                     gate, tensor.channels()));
  }
  return gates;
}

}  // namespace

Layer::Layer(const Arithmetic& arithmetic, const TensorViews& tensors, int64_t layer,
             int64_t direction)
    : problem(arithmetic.problem),
      arithmetic(arithmetic),
      variant(arithmetic.variant),
      bug(arithmetic.bug),
      layer(layer),
      direction(direction),
      input_weights(read_gates(*this, tensors[BENCHRNN_WEIGHTS_LAYER])),
      state_weights(read_gates(*this, tensors[BENCHRNN_WEIGHTS_ITER])),
      bias(read_bias(*this, tensors[BENCHRNN_BIAS])),
      peephole(read_rows(*this, tensors[BENCHRNN_WEIGHTS_PEEPHOLE])),
      diff_bias(bias.size(), Gradient(arithmetic)),
      diff_peephole(peephole.size(), Gradient(arithmetic)) {
  if (const TensorView& tensor = tensors[BENCHRNN_WEIGHTS_PROJECTION]) {
    const benchrnn_quantization& quantization = problem.quantization;
    projection.emplace(arithmetic, read_rows(*this, tensor),
                       column_scales(quantization.projection_scales,
                                     quantization.projection_scale_count, 0, tensor.channels()));
  }
}

void Layer::write_gradients(const TensorViews& tensors) const {
  for (int64_t gate = 0; gate < std::ssize(input_weights); ++gate) {
    write_gradient(*this, tensors[BENCHRNN_DIFF_WEIGHTS_LAYER], input_weights[gate].gradient(),
                   gate);
    write_gradient(*this, tensors[BENCHRNN_DIFF_WEIGHTS_ITER], state_weights[gate].gradient(),
                   gate);
  }
  if (tensors[BENCHRNN_DIFF_BIAS]) write_gradient(*this, tensors[BENCHRNN_DIFF_BIAS], diff_bias);
  write_gradient(*this, tensors[BENCHRNN_DIFF_WEIGHTS_PEEPHOLE], diff_peephole);
  if (projection) {
    write_gradient(*this, tensors[BENCHRNN_DIFF_WEIGHTS_PROJECTION], projection->gradient());
  }
}

}  // namespace test_backend
