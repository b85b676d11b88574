// The checker's findings, in the words of a result.
#pragma once

#include "driver/data/initial_gradient.hpp"
#include "driver/model/result.hpp"
#include "ref/model.hpp"

namespace benchrnn {

struct Verdict {
  std::vector<WrongTensor> wrong_tensors;
  std::string mistrust;  // the share of the outputs that was judged, and why the rest was not
  double error_ratio = 0, explaining_activation_error = 0;  // as in Result

  [[nodiscard]] bool has_failure() const { return !wrong_tensors.empty(); }
};

Verdict verdict_on(const ref::Model& model, const InitialGradients& initial,
                   double activation_error);

}  // namespace benchrnn
