// How far a bug has moved the outputs.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <sstream>
#include <string>

#include "region.hpp"
#include "tensor_table.hpp"
#include "tensor_view.hpp"

namespace test_backend {

// What a tensor holds for the value 0.
inline float zero_of(const benchrnn_problem& problem, const TensorView& tensor) {
  return tensor.type() == BENCHRNN_U8 ? problem.quantization.data_shift : 0;
}

inline float rms_of(const benchrnn_problem& problem, const TensorView& tensor,
                    const Region& region) {
  double squares = 0;
  double count = 0;
  region.for_each([&](const Index& index) {
    const double value = tensor.get(index) - zero_of(problem, tensor);
    squares += value * value;
    ++count;
  });
  return static_cast<float>(std::sqrt(squares / count));
}

// The largest change of an element, in roundings: quanta in int8, and otherwise unit roundoffs of
// the element or of its region's rms, whichever is larger. A rounding is at least `least`.
inline double largest_change(const benchrnn_problem& problem, const TensorView& correct,
                             const TensorView& wrong, const Region& region, double least = 0) {
  const float rms = rms_of(problem, correct, region);
  const auto rounding = [&](float value) -> double {
    if (is_int8(problem)) {
      return is_integer(correct.type()) ? 1 : 1 / problem.quantization.data_scale;
    }
    return double{unit_roundoff(precision_of(problem))} * std::max(rms, std::fabs(value));
  };
  double largest = 0;
  region.for_each([&](const Index& index) {
    const float expected = correct.get(index);
    const float got = wrong.get(index);
    if (got == expected) return;
    const double change = std::fabs(double{got} - expected) / std::max(least, rounding(expected));
    largest =
        std::isnan(change) ? std::numeric_limits<double>::infinity() : std::max(largest, change);
  });
  return largest;
}

// The largest change in any output.
struct Effect {
  void add(int id, double change) {
    if (change > roundings) *this = {change, id};
  }

  [[nodiscard]] std::string describe() const {
    std::ostringstream text;
    text << "the bug moves " << tensor_table[tensor].name << " by " << roundings << " roundings";
    return text.str();
  }

  double roundings = 0;
  int tensor = BENCHRNN_DST_LAYER;
};

// Each tensor is one region.
inline Effect measure_effect(const benchrnn_problem& problem, const TensorViews& correct,
                             const TensorViews& wrong) {
  Effect effect;
  for (int id = 0; id < BENCHRNN_TENSOR_COUNT; ++id) {
    if (!correct[id] || !has_role(id, role::output)) continue;
    effect.add(id, largest_change(problem, correct[id], wrong[id], Region::whole(correct[id])));
  }
  return effect;
}

}  // namespace test_backend
