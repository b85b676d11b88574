// A problem together with its tensors: all that the reference reads.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "ref/matrix.hpp"
#include "ref/problem.hpp"
#include "ref/tensor.hpp"

namespace benchrnn::ref {

inline constexpr int kMaxGates = 4, kMaxRoles = 3;

// Factored forms of weight tensors, by layer, direction and gate. Without one, the tensor is read.
using Factorizations = PerTensor<std::vector<std::shared_ptr<const KroneckerMatrix>>>;

struct LayerWeights {
  std::array<std::shared_ptr<const Matrix>, kMaxGates> input, state;
  std::shared_ptr<const Matrix> projection;
  std::vector<double> bias, peephole;  // by gate, then channel
  std::array<Function, kMaxRoles> functions;
};

// The first line of one gate's matrix in a weight tensor, and the step to each next input's line.
struct MatrixLines {
  int64_t first, stride;
};
MatrixLines matrix_lines(const View& tensor, int64_t stacked_layer, int64_t gate);
int64_t matrices_per_layer(const View& tensor);

class Model {
 public:
  Model(const Problem& problem, const PerTensor<View>& tensors, const Factorizations& factors = {});

  const Problem& problem;
  const PerTensor<View>& tensors;

  // A stacked layer is layer * directions + direction.
  [[nodiscard]] const LayerWeights& weights(int64_t stacked_layer) const {
    return weights_[stacked_layer];
  }
  // What a kernel may round states, gates and gate gradients to.
  [[nodiscard]] const Format& storage() const;
  // Whether any matrix is read as it stands, for want of factors.
  [[nodiscard]] bool has_plain_weights() const { return has_plain_weights_; }
  // Whether diff_bias holds the gradients of an input bias and then of a recurrent one.
  [[nodiscard]] bool has_two_bias_gradients() const {
    return tensors[diff(Tensor::bias)].dims[2] == 2 * problem.gates();
  }
  [[nodiscard]] bool is_low_precision() const { return storage().significand_bits < 24; }

 private:
  std::vector<LayerWeights> weights_;
  bool has_plain_weights_;
};

}  // namespace benchrnn::ref
