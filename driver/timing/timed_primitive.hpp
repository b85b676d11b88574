#pragma once

#include <optional>

#include "driver/data/fill.hpp"
#include "driver/host/primitive.hpp"
#include "driver/timing/output_probes.hpp"
#include "driver/timing/plausibility.hpp"

namespace benchrnn {

// A primitive of which one pass is timed. Each call throws a Fault for a time that cannot be true
// and, if the case is checked, for a run that skips its work.
class TimedPrimitive {
 public:
  // The arguments must outlive it.
  TimedPrimitive(const Case& c, const ref::Problem& problem, Primitive& primitive);

  // Fills new buffers with the case's data, and warms up on them.
  void load();
  // Returns the milliseconds.
  double run();
  void unload();
  // In place of the last unload. The operands then hold the results of the last timed run.
  void finish(double median_ms);

  [[nodiscard]] const Operands& operands() const { return *operands_; }
  [[nodiscard]] const Filling& filling() const { return filling_; }

 private:
  void require(const std::string& violation) const;
  void store_checked(double run_seconds);
  [[nodiscard]] Operands copy_of_inputs() const;

  const Case& case_;
  const ref::Problem& problem_;
  Primitive& primitive_;
  std::optional<Operands> operands_;
  Filling filling_;
  std::optional<OutputProbes> probes_;  // if the case is checked
  ClockCheck clock_;
  double load_seconds_ = 0;
};

// While it lives, every thread flushes denormals to zero, as they do when benchdnn times.
class FlushingDenormals {
 public:
  FlushingDenormals();
  FlushingDenormals(const FlushingDenormals&) = delete;
  ~FlushingDenormals();
};

}  // namespace benchrnn
