// What the comparison with the reference found.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <vector>

#include "ref/tensor.hpp"

namespace benchrnn {

struct Offender {
  ref::Index index{};
  double expected = 0, got = 0, allowed = 0;
  double excess = 0;         // the error over its bound
  int64_t steps_before = 0;  // that its pass takes in a sequence, before this one
};

// Gets an element, whose `allowed` is its bound.
using BoundVisitor = std::function<void(ref::Tensor, const Offender&)>;

// Of one tensor, or a part of it.
struct Mismatch {
  int64_t count = 0;        // of the elements beyond their bound
  bool is_partial = false;  // not every element was looked at by itself
  std::vector<Offender> worst;
  std::optional<Offender> first;  // in the order in which the steps are taken
  double rms_excess = 0;          // the worst rms error over its bound, if any is beyond it
  double bias_excess = 0;         // likewise, of the mean error away from zero
  double error_ratio = 0;         // the worst error over its bound, beyond it or not
  int64_t unjudged = 0;           // elements
  bool overflows = false;         // some of those may overflow their type

  [[nodiscard]] bool is_failure() const { return count > 0 || rms_excess > 0 || bias_excess > 0; }
  [[nodiscard]] bool has_passed() const { return !is_failure() && unjudged == 0; }
  void add(const Offender& offender);
  void merge(const Mismatch& other);
};

struct Findings {
  ref::PerTensor<Mismatch> mismatches;

  [[nodiscard]] bool has_failure() const {
    return std::ranges::any_of(mismatches, &Mismatch::is_failure);
  }
  [[nodiscard]] bool has_passed() const {
    return std::ranges::all_of(mismatches, &Mismatch::has_passed);
  }
  [[nodiscard]] double error_ratio() const {
    return std::ranges::max_element(mismatches, {}, &Mismatch::error_ratio)->error_ratio;
  }
  void merge(const Findings& other);
};

}  // namespace benchrnn
