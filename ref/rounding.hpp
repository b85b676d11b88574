// The rounding model. Exact lanes get plain f64 arithmetic; draws get noise wherever a real kernel
// rounds. The distance between the two is the error that a correct kernel may show. Where a kernel
// may overflow, a draw becomes NaN.
#pragma once

#include <cstdint>

#include "ref/block.hpp"
#include "ref/matrix.hpp"
#include "ref/model.hpp"

namespace benchrnn::ref {

// The rms error of a sum of that many terms in f32, relative to the terms' norm.
double summation_error(double terms);

class Rounding {
 public:
  Rounding(const Model& model, const Block& block);

  void multiply_add(const Matrix& matrix, Flow flow, ConstChannels input, Channels output);
  // With Problem::linear, these multiply by `linear_scale`.
  void logistic(Channels values, double linear_scale);
  void tanh(Channels values, double linear_scale);
  void round(Channels values, const Format& format);

 private:
  void activate(Channels values, double linear_scale, void (*function)(Channels));
  void add_noise(Channels values, const Lanes& absolute, double relative, double highest);

  const Model& model_;
  Lanes noisy_{};  // 1 in the lanes of draws
  int lanes_ = 0;  // the rest are idle
  bool has_draws_ = false;
  uint64_t stream_ = 0;
};

}  // namespace benchrnn::ref
