#include "layer.hpp"

#include <cstddef>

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

void write_gradient(const Layer& owner, const TensorView& tensor, const std::vector<Vector>& rows,
                    int64_t gate = 0) {
  Index index{owner.layer, owner.direction, 0, gate};
  for (Vector row : rows) {
    if (owner.problem.overwrite_gradients == 0) row += read_vector(tensor, index);
    write_vector(tensor, index, row);
    ++index[row_axis];
  }
}

Vector column_scales(const float* scales, int64_t count, int64_t gate, int64_t columns) {
  if (count == 0) return {};
  const auto width = static_cast<size_t>(columns);
  return count == 1 ? Vector(scales[0], width) : Vector(scales + (gate * columns), width);
}

std::vector<Matrix> read_gates(const Layer& owner, const TensorView& tensor) {
  const benchrnn_quantization& quantization = owner.problem.quantization;
  std::vector<Matrix> gates;
  gates.reserve(tensor.size(gate_axis));
  for (int64_t gate = 0; gate < tensor.size(gate_axis); ++gate) {
    gates.emplace_back(owner.problem, read_rows(owner, tensor, gate),
                       column_scales(quantization.weight_scales, quantization.weight_scale_count,
                                     gate, tensor.channels()));
  }
  return gates;
}

}  // namespace

Layer::Layer(const benchrnn_problem& problem, const TensorViews& tensors, int64_t layer,
             int64_t direction)
    : problem(problem),
      arithmetic(problem),
      layer(layer),
      direction(direction),
      input_weights(read_gates(*this, tensors[BENCHRNN_WEIGHTS_LAYER])),
      state_weights(read_gates(*this, tensors[BENCHRNN_WEIGHTS_ITER])),
      bias(read_rows(*this, tensors[BENCHRNN_BIAS])),
      diff_bias(bias.size(), Vector(problem.hidden_channels)),
      peephole(read_rows(*this, tensors[BENCHRNN_WEIGHTS_PEEPHOLE])),
      diff_peephole(peephole.size(), Vector(problem.hidden_channels)) {
  if (const TensorView& tensor = tensors[BENCHRNN_WEIGHTS_PROJECTION]) {
    const benchrnn_quantization& quantization = problem.quantization;
    projection.emplace(problem, read_rows(*this, tensor),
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
  write_gradient(*this, tensors[BENCHRNN_DIFF_BIAS], diff_bias);
  write_gradient(*this, tensors[BENCHRNN_DIFF_WEIGHTS_PEEPHOLE], diff_peephole);
  if (projection) {
    write_gradient(*this, tensors[BENCHRNN_DIFF_WEIGHTS_PROJECTION], projection->gradient());
  }
}

}  // namespace test_backend
