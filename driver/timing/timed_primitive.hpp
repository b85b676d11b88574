#pragma once

#include "driver/host/primitive.hpp"
#include "driver/timing/sampler.hpp"

namespace benchrnn {

// A primitive, loaded with the case's data and warmed up, of which one pass is timed.
class TimedPrimitive {
 public:
  TimedPrimitive(const Case& c, const ref::Problem& problem, Primitive& primitive);

  // Returns the milliseconds.
  double run();

 private:
  Primitive& primitive_;
  Operands operands_;
  bool is_backward_;
};

// While it lives, every thread flushes denormals to zero, as they do when benchdnn times.
class FlushingDenormals {
 public:
  FlushingDenormals();
  FlushingDenormals(const FlushingDenormals&) = delete;
  ~FlushingDenormals();
};

}  // namespace benchrnn
