// Noise describes small errors only. Once the noisy runs disagree on a gate by a large part of its
// range, as in chaos, a correct kernel may be anywhere, however close a few runs stay.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

namespace benchrnn {

struct Divergence {
  static constexpr int64_t kNever = std::numeric_limits<int64_t>::max();

  bool in_any_gate = false;      // which leaves its slope open, and so all gradients
  int64_t hidden_from = kNever;  // the first such position in a recurrence that is not followed
  bool may_overflow = false;

  void merge(const Divergence& other) {
    in_any_gate = in_any_gate || other.in_any_gate;
    hidden_from = std::min(hidden_from, other.hidden_from);
    may_overflow = may_overflow || other.may_overflow;
  }

  // What is added to the σ² of a gradient, and of a result at that position.
  [[nodiscard]] double of_gradient() const { return in_any_gate ? unknown() : 0; }
  [[nodiscard]] double of_result(int64_t position) const {
    return position >= hidden_from ? unknown() : 0;
  }

 private:
  [[nodiscard]] double unknown() const { return may_overflow ? NAN : HUGE_VAL; }
};

}  // namespace benchrnn
