// What the comparison with the reference found. It only ever gets worse.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "ref/tensor.hpp"

namespace benchrnn {

struct Offender {
  ref::Index index{};
  double expected = 0, got = 0, allowed = 0;

  // Over 1, and infinite for a NaN.
  [[nodiscard]] double excess() const;
};

struct Mismatch {
  int64_t count = 0;        // of the elements beyond their bound
  bool is_partial = false;  // not every element was looked at by itself
  std::vector<Offender> worst;
  double norm_excess = 0;  // the worst rms error over its bound, if any is beyond it

  [[nodiscard]] bool is_failure() const { return count > 0 || norm_excess > 0; }
  void add(const Offender& offender);
  void merge(const Mismatch& other);
};

struct Findings {
  ref::PerTensor<Mismatch> mismatches;
  std::string doubt;            // why a pass would mean nothing
  int64_t drowned_rows = 0;     // whose own noise hides their signal
  bool has_lost_track = false;  // of some row's states, so that no gradient of it can be known
  double error_ratio = 0;       // the worst error over its bound

  [[nodiscard]] bool has_failure() const {
    return std::ranges::any_of(mismatches, &Mismatch::is_failure);
  }
  // Whether every wrong tensor is so far off that no better estimate of the noise could save it.
  [[nodiscard]] bool is_grossly_wrong() const;
  void note_ratio(double ratio);
  // Records a bound on the rms error, as the error over the bound.
  void note_norm(ref::Tensor tensor, double ratio);
  void doubt_because(const std::string& reason);
  void merge(const Findings& other);
};

}  // namespace benchrnn
