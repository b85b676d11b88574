#include "native/implementations.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "cuda/problem.hpp"

namespace benchrnn::native {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();

struct Option {
  std::optional<Tiling> tiling;
  double nanoseconds = kNever;  // of one layer
};

// Its strides are 32-bit. Those of the workspace are, for any problem that has a tiling.
bool has_short_strides(const benchrnn_problem& problem) {
  constexpr std::array kSequences{BENCHRNN_ATTENTION, BENCHRNN_DST_LAYER, BENCHRNN_DIFF_DST_LAYER};
  return std::ranges::all_of(kSequences, [&](benchrnn_tensor_id id) {
    const auto& strides = problem.tensors[id].strides;
    return std::max(strides[0], strides[1]) < std::numeric_limits<int32_t>::max() / 4;
  });
}

// A persistent kernel has one product a step, from a state to gates of its own size.
bool can_persist(const benchrnn_problem& problem) {
  return problem.cell != BENCHRNN_GRU && problem.cell != BENCHRNN_AUGRU &&
         !cuda::has(problem, BENCHRNN_WEIGHTS_PROJECTION) && !cuda::is_quantized(problem) &&
         has_short_strides(problem) && problem.linear == 0 &&
         problem.state_channels == problem.hidden_channels;
}

std::vector<Arithmetic> arithmetics(const benchrnn_problem& problem) {
  const benchrnn_type type = problem.tensors[BENCHRNN_SRC_LAYER].type;
  if (type == BENCHRNN_F16) return {Arithmetic::f16};
  if (type == BENCHRNN_BF16) return {Arithmetic::bf16};
  if (problem.math == BENCHRNN_MATH_STRICT) return {Arithmetic::split_tf32, Arithmetic::scalar_f32};
  return {Arithmetic::tf32, Arithmetic::scalar_f32};
}

Products fastest_products(const benchrnn_problem& problem, const Chip& chip) {
  if (cuda::is_quantized(problem)) {
    // A level less a whole shift is exact in tf32, and so is a weight.
    const float shift = problem.quantization.data_shift;
    return shift == std::rint(shift) && std::abs(shift) <= 256 ? Products::tf32 : Products::plain;
  }
  if (problem.tensors[BENCHRNN_SRC_LAYER].type != BENCHRNN_F32) return Products::plain;
  if (problem.math != BENCHRNN_MATH_STRICT) return Products::tf32;
  return chip.is_hopper ? Products::split_tf32 : Products::plain;
}

// Launches, the product's arithmetic and the reading of its weights, as measured on an H100.
Option stepwise(const benchrnn_problem& problem, const Chip& chip) {
  const Products products = fastest_products(problem, chip);
  const int bytes = operand_bytes(arithmetics(problem).front());
  double multiplies_per_nanosecond = bytes == 2 ? 1700 : 150;  // on each multiprocessor
  if (products == Products::tf32) multiplies_per_nanosecond = 900;
  if (products == Products::split_tf32) multiplies_per_nanosecond = 320;
  const double weights = static_cast<double>(problem.state_channels * problem.hidden_channels) *
                         cuda::gate_count(problem.cell) / chip.multiprocessors;
  const double product =
      weights * ((static_cast<double>(problem.batch) / multiplies_per_nanosecond) + (bytes / 18.0));
  const bool is_unaligned =
      products != Products::split_tf32 && problem.hidden_channels * bytes % 16 != 0;
  const double launches = products == Products::split_tf32 ? 20000 : 12000;
  const double step =
      std::max(launches, 7000 + product + (is_unaligned ? std::min(1.5 * product, 12000.0) : 0));
  return {std::nullopt, cuda::direction_count(problem) * static_cast<double>(problem.steps) * step};
}

Option persistent(const benchrnn_problem& problem, benchrnn_pass pass, Exchange exchange,
                  const Chip& chip) {
  Option best;
  if (!can_persist(problem)) return best;
  for (const Recurrence& recurrence : recurrences(problem, pass)) {
    for (const Tiling& tiling : tilings(recurrence, chip)) {
      const double nanoseconds = sweep_nanoseconds(tiling, problem.steps);
      if (tiling.exchange == exchange && nanoseconds < best.nanoseconds)
        best = {tiling, nanoseconds};
    }
  }
  return best;
}

struct Family {
  const char* name;
  Option forward;
  Option backward;
  [[nodiscard]] double nanoseconds() const { return forward.nanoseconds + backward.nanoseconds; }
};

std::vector<Family> families(const benchrnn_problem& problem, const Chip& chip) {
  const auto family = [&](const char* name, Exchange exchange) {
    return Family{name, persistent(problem, BENCHRNN_FORWARD, exchange, chip),
                  persistent(problem, BENCHRNN_BACKWARD, exchange, chip)};
  };
  std::vector<Family> all{family("persistent:block", Exchange::block),
                          family("persistent:grid", Exchange::grid),
                          {"stepwise", stepwise(problem, chip), stepwise(problem, chip)}};
  if (problem.purpose != BENCHRNN_GRADIENTS) {
    for (Family& each : all) each.backward = {std::nullopt, 0};
    return all;
  }
  const auto forward = std::ranges::min_element(
      all, {}, [](const Family& each) { return each.forward.nanoseconds; });
  const auto backward = std::ranges::min_element(
      all, {}, [](const Family& each) { return each.backward.nanoseconds; });
  if (forward != backward) all.push_back({"hybrid", forward->forward, backward->backward});
  return all;
}

}  // namespace

std::vector<Recurrence> recurrences(const benchrnn_problem& problem, benchrnn_pass pass) {
  const int gates = cuda::gate_count(problem.cell);
  const int units = static_cast<int>(problem.hidden_channels);
  std::vector<Recurrence> all;
  for (const Arithmetic arithmetic : arithmetics(problem)) {
    all.push_back({.arithmetic = arithmetic,
                   .directions = cuda::direction_count(problem),
                   .batch = static_cast<int>(problem.batch),
                   .units = units,
                   .sums_per_unit = pass == BENCHRNN_FORWARD ? gates : 1,
                   .depth = pass == BENCHRNN_FORWARD ? units : gates * units});
  }
  return all;
}

std::vector<Implementation> implementations(const benchrnn_problem& problem, const Chip& chip) {
  std::vector<Family> ranked = families(problem, chip);
  std::erase_if(ranked, [](const Family& family) { return family.nanoseconds() == kNever; });
  std::ranges::stable_sort(ranked, {}, &Family::nanoseconds);
  std::vector<Implementation> all;
  const auto add_variant = [&](const char* suffix, Products products, bool recomputes) {
    for (const Family& family : ranked) {
      all.push_back({family.name + std::string(suffix), products, family.forward.tiling,
                     family.backward.tiling, recomputes});
    }
  };
  const Products fastest = fastest_products(problem, chip);
  add_variant("", fastest, false);
  if (problem.purpose != BENCHRNN_INFERENCE) add_variant("+recompute", fastest, true);
  if (fastest == Products::split_tf32) add_variant("+sgemm", Products::plain, false);
  return all;
}

}  // namespace benchrnn::native
