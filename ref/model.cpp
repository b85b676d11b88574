#include "ref/model.hpp"

namespace benchrnn::ref {
namespace {

std::shared_ptr<const Matrix> make_matrix(const Model& model, const Factorizations& factors,
                                          Tensor tensor, int64_t stacked_layer, int64_t gate) {
  const View& view = model.tensors[tensor];
  std::shared_ptr<const Matrix> matrix;
  if (factors[tensor].empty()) {
    matrix = std::make_shared<PlainMatrix>(view, matrix_lines(view, stacked_layer, gate).first);
  } else {
    matrix = factors[tensor][stacked_layer * matrices_per_layer(view) + gate];
  }
  const auto& quantization = model.problem.quantization;
  if (!quantization) return matrix;
  std::span<const float> scales = tensor == Tensor::weights_projection
                                      ? quantization->projection_scales
                                      : quantization->weight_scales;
  if (scales.size() > 1) scales = scales.subspan(gate * view.width(), view.width());
  return std::make_shared<DequantizedMatrix>(matrix, scales);
}

std::vector<double> read_vectors(const View& view, int64_t stacked_layer) {
  if (!view) return {};
  const int64_t count = view.dims[2];
  std::vector<double> values(count * view.width());
  for (int64_t at = 0; at < count; ++at) {
    view.read(stacked_layer * count + at, 0,
              std::span(values).subspan(at * view.width(), view.width()));
  }
  return values;
}

}  // namespace

int64_t matrices_per_layer(const View& tensor) { return tensor.rank == 5 ? tensor.dims[3] : 1; }

MatrixLines matrix_lines(const View& tensor, int64_t stacked_layer, int64_t gate) {
  const int64_t gates = matrices_per_layer(tensor);
  return {stacked_layer * tensor.dims[2] * gates + gate, gates};
}

Model::Model(const Problem& problem, const PerTensor<View>& tensors, const Factorizations& factors)
    : problem(problem),
      tensors(tensors),
      weights_(problem.stacked_layers()),
      has_plain_weights_(factors[Tensor::weights_layer].empty() ||
                         factors[Tensor::weights_iter].empty()) {
  for (int64_t layer = 0; layer < problem.stacked_layers(); ++layer) {
    LayerWeights& weights = weights_[layer];
    for (int64_t gate = 0; gate < problem.gates(); ++gate) {
      weights.input[gate] = make_matrix(*this, factors, Tensor::weights_layer, layer, gate);
      weights.state[gate] = make_matrix(*this, factors, Tensor::weights_iter, layer, gate);
    }
    if (problem.projection) {
      weights.projection = make_matrix(*this, factors, Tensor::weights_projection, layer, 0);
    }
    weights.bias = read_vectors(tensors[Tensor::bias], layer);
    weights.bias.resize(problem.bias_gates() * problem.hidden_channels);
    for (int role = 0; role < kMaxRoles; ++role)
      weights.functions[role] = problem.function(layer % problem.directions(), role);
    weights.peephole = read_vectors(tensors[Tensor::weights_peephole], layer);
  }
}

const Format& Model::storage() const {
  if (problem.quantization) return format_of(Type::f32);
  return operand_format(tensors[Tensor::src_layer].type, problem.math);
}

}  // namespace benchrnn::ref
