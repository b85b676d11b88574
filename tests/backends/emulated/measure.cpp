#include "measure.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <utility>
#include <vector>

#include "kernel.hpp"

namespace test_backend {
namespace {

// They are far from each other and from the plain kernel.
constexpr std::array correct_variants{
    "eigen+lanes+bias_first+f32_gates+all_steps+fma+f32_state",
    "mlas+blocked+bias_last+rounded_gates+per_step+stored_input+expanded+rounded_cell",
    "onnxruntime+pairwise+bias_first+recomputed+per_step+stored_input+f32_state",
    "exp2+sequential+bias_last+rounded_gates+all_steps+fma+expanded"};

// A rounding is at least this much of the variants' largest difference. So a bug of 32 roundings is
// 8 times that difference, and one of 2 quanta is 4 times it.
constexpr double floating_spread_weight = 0.25;
constexpr double int8_spread_weight = 2;

Snapshot outputs_of(const benchrnn_problem& problem, const TensorViews& tensors,
                    const Variant& variant, const Bug* bug, Draw draw, bool spans_runs) {
  Kernel kernel(problem, variant, bug, draw);
  std::vector<CacheLine> workspace = cache_lines(Workspace::bytes(problem));
  const auto run = [&] {
    kernel.run(BENCHRNN_FORWARD);
    if (problem.purpose == BENCHRNN_GRADIENTS) kernel.run(BENCHRNN_BACKWARD);
  };
  if (spans_runs) {
    const Snapshot zeros(tensors);
    for (const TensorView& tensor : zeros.views()) {
      std::fill_n(tensor.data(), benchrnn::span_bytes(tensor.layout()), std::byte{});
    }
    kernel.load(zeros.views(), workspace.data());
    run();
  }
  Snapshot copies(tensors);
  kernel.load(copies.views(), workspace.data());
  run();
  if (spans_runs) run();
  return copies;
}

// One region for each layer, direction and batch row that the tensor has.
std::vector<Region> rows_of(int id, const TensorView& tensor) {
  std::vector regions{Region::whole(tensor)};
  for (const char letter : {'l', 'd', 'n'}) {
    const int axis = axis_of(id, letter);
    if (axis < 0) continue;
    std::vector<Region> slices;
    for (const Region& region : regions) {
      for (int64_t at = 0; at < tensor.size(axis); ++at) slices.push_back(region.with(axis, at));
    }
    regions = std::move(slices);
  }
  return regions;
}

double largest_difference(const TensorView& one, const TensorView& other, const Region& region) {
  double largest = 0;
  region.for_each([&](const Index& index) {
    largest = std::fmax(largest, std::fabs(double{one.get(index)} - other.get(index)));
  });
  return largest;
}

// What a kernel may lose to underflow: f16's least value, or what flushing to zero takes.
double underflow(const benchrnn_problem& problem) {
  return precision_of(problem) == Precision::f16 ? 0x1p-24 : 0x1p-126;
}

}  // namespace

Effect measure_bug(const benchrnn_problem& problem, const TensorViews& tensors,
                   const Variant& variant, const Bug& bug, Draw draw) {
  const auto outputs = [&](const Variant& chosen, const Bug* planted) {
    return outputs_of(problem, tensors, chosen, planted, draw, bug.spans_runs());
  };
  const Snapshot correct = outputs(variant, nullptr);
  const Snapshot wrong = outputs(variant, &bug);
  if (measure_effect(problem, correct.views(), wrong.views()).roundings == 0) return {};
  std::vector<Snapshot> others;
  for (const char* words : correct_variants) {
    others.push_back(outputs(Variant::parse(words, draw), nullptr));
  }
  const double spread_weight = is_int8(problem) ? int8_spread_weight : floating_spread_weight;
  Effect effect;
  for (int id = 0; id < BENCHRNN_TENSOR_COUNT; ++id) {
    if (!correct[id] || !has_role(id, role::output)) continue;
    for (const Region& row : rows_of(id, correct[id])) {
      double least = underflow(problem);
      for (const Snapshot& other : others) {
        least = std::max(least, spread_weight * largest_difference(correct[id], other[id], row));
      }
      effect.add(id, largest_change(problem, correct[id], wrong[id], row, least));
    }
  }
  return effect;
}

}  // namespace test_backend
