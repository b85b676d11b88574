// The operations in which a real kernel departs from the mathematics. This class does them exactly;
// a subclass may add rounding errors, or take states from elsewhere.
#pragma once

#include "ref/model.hpp"
#include "ref/route.hpp"

namespace benchrnn::ref {

class Arithmetic {
 public:
  Arithmetic(const Model& model, const Block& block);
  virtual ~Arithmetic() = default;

  // Says which cell comes next, in either pass.
  virtual void enter(const Route& /*route*/, int64_t /*layer*/, int64_t /*position*/) {}

  virtual void multiply_add(const Matrix& matrix, Flow flow, ConstChannels input, Channels output);
  // With Problem::linear, it multiplies by `linear_scale` instead.
  virtual void activate(const ClippedFunction& function, Channels values, double linear_scale);
  // ReLU, with the problem's slope below 0.
  virtual void rectify(Channels values);
  // Replaces each input of a ReLU by the derivative there.
  virtual void differentiate_relu(Channels inputs);
  // Marks values that a kernel may store in the format.
  virtual void round(Channels /*values*/, const Format& /*format*/) {}
  // Rounds to the 8-bit levels, keeping real units.
  virtual void quantize(Channels values);
  // Turns a cell's result into the state that later cells read, and into the problem's output.
  virtual void finish_state(Channels state, Channels output);

 protected:
  const Model& model_;

 private:
  int busy_lanes_ = 0;
};

}  // namespace benchrnn::ref
