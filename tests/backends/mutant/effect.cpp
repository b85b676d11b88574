#include "effect.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <sstream>

namespace test_backend {
namespace {

double rounding(const benchrnn_problem& problem, benchrnn_type type, double magnitude) {
  if (is_int8(problem)) return is_integer(type) ? 1 : 1 / problem.quantization.data_scale;
  return unit_roundoff(precision_of(problem)) * magnitude;
}

double largest_change(const Site& site, const TensorView& correct, const TensorView& wrong) {
  const float rms = site.rms(correct);
  double largest = 0;
  Region::whole(correct).for_each([&](const Index& index) {
    const float expected = correct.get(index);
    const float got = wrong.get(index);
    if (got == expected) return;
    const double change =
        std::fabs(double{got} - expected) /
        rounding(site.problem, correct.type(), std::max(rms, std::fabs(expected)));
    largest =
        std::isnan(change) ? std::numeric_limits<double>::infinity() : std::max(largest, change);
  });
  return largest;
}

}  // namespace

std::string Effect::describe() const {
  std::ostringstream text;
  text << "the bug moves " << tensor_table[tensor].name << " by " << roundings << " roundings";
  return text.str();
}

Effect measure_effect(const Site& site, const Snapshot& correct) {
  Effect effect;
  for (int id = 0; id < BENCHRNN_TENSOR_COUNT; ++id) {
    if (!correct[id] || !has_role(id, role::output)) continue;
    const double change = largest_change(site, correct[id], site.tensors[id]);
    if (change > effect.roundings) effect = {change, id};
  }
  return effect;
}

}  // namespace test_backend
