#include "ref/functions.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "ref/simd/elementwise.hpp"

namespace benchrnn::ref {

std::span<const FunctionFacts> all_functions() {
  using D = double;
  // Tanh and sigmoid are vectorised instead.
  static constexpr auto kTable = std::to_array<FunctionFacts>({
      {"relu", 0, 0, 0, false, [](D x, D, D) { return std::max(x, 0.0); }},
      {"tanh", 0, 0, 0, true, nullptr},
      {"sigmoid", 0, 0, 0, true, nullptr},
      {"affine", 2, 1, 0, false, [](D x, D a, D b) { return a * x + b; }},
      {"leaky_relu", 1, 0.01F, 0, false, [](D x, D a, D) { return x < 0 ? a * x : x; }},
      {"thresholded_relu", 1, 1, 0, false, [](D x, D a, D) { return x <= a ? 0 : x; }},
      {"scaled_tanh", 2, 1, 1, false, [](D x, D a, D b) { return a * std::tanh(b * x); }},
      {"hard_sigmoid", 2, 0.2F, 0.5F, true,
       [](D x, D a, D b) { return std::clamp(a * x + b, 0.0, 1.0); }},
      {"elu", 1, 1, 0, false, [](D x, D a, D) { return x < 0 ? a * std::expm1(x) : x; }},
      {"softsign", 0, 0, 0, true, [](D x, D, D) { return x / (1 + std::abs(x)); }},
      {"softplus", 0, 0, 0, false,
       [](D x, D, D) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }},
  });
  return kTable;
}

void ClippedFunction::apply(Channels values) const {
  if (const double bound = clip; bound > 0)
    transform(values, [=](double x) { return std::clamp(x, -bound, bound); });
  if (kind == FunctionKind::tanh) return apply_tanh(values);
  if (kind == FunctionKind::sigmoid) return apply_logistic(values);
  transform(values, [&, of = facts().of](double x) { return of(x, alpha, beta); });
}

}  // namespace benchrnn::ref
