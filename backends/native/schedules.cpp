#include "native/schedules.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "cuda/problem.hpp"
#include "native/fitted.hpp"
#include "native/layouts.hpp"
#include "native/single_step.hpp"

namespace benchrnn::native {
namespace {

constexpr int64_t kMostWavefrontLayers = 16;

// The cluster, persistent and wide kernels use 32-bit strides. The workspace's strides fit for any
// problem that has a tiling, so only the tensors' are checked.
bool has_short_strides(const benchrnn_problem& problem) {
  constexpr std::array kSequences{BENCHRNN_SRC_LAYER, BENCHRNN_ATTENTION, BENCHRNN_DST_LAYER,
                                  BENCHRNN_DIFF_SRC_LAYER, BENCHRNN_DIFF_DST_LAYER};
  return std::ranges::all_of(kSequences, [&](benchrnn_tensor_id id) {
    const auto& strides = problem.tensors[id].strides;
    return std::max(strides[0], strides[1]) < std::numeric_limits<int32_t>::max() / 4;
  });
}

bool has_aligned_outputs(const benchrnn_problem& problem, int multiple) {
  constexpr std::array kSequences{BENCHRNN_DST_LAYER, BENCHRNN_DIFF_DST_LAYER};
  return problem.hidden_channels % multiple == 0 &&
         std::ranges::all_of(kSequences, [&](benchrnn_tensor_id id) {
           const auto& strides = problem.tensors[id].strides;
           return strides[0] % multiple == 0 && strides[1] % multiple == 0;
         });
}

std::vector<Arithmetic> arithmetics(const benchrnn_problem& problem) {
  const benchrnn_type type = problem.tensors[BENCHRNN_SRC_LAYER].type;
  if (type == BENCHRNN_F16) return {Arithmetic::f16};
  if (type == BENCHRNN_BF16) return {Arithmetic::bf16};
  if (problem.math == BENCHRNN_MATH_STRICT) return {Arithmetic::split_tf32, Arithmetic::scalar_f32};
  return {Arithmetic::tf32, Arithmetic::scalar_f32};
}

double launch_nanoseconds() { return fitted(5290); }

// The times are as measured on an H100.
class Planner {
 public:
  Planner(const benchrnn_problem& problem, benchrnn_pass pass, const Chip& chip)
      : problem_(problem), pass_(pass), chip_(chip) {}

  std::vector<Schedule> all() {
    add_stepwise();
    if (problem_.linear != 0) return all_;
    if (pass_ == BENCHRNN_FORWARD ? is_single_step(problem_) : has_single_step_backward(problem_))
      add_single_step();
    const bool has_peephole = cuda::has(problem_, BENCHRNN_WEIGHTS_PEEPHOLE);
    if (!has_peephole && pass_ == BENCHRNN_FORWARD) add_fused();
    // The other kernels hold one matrix, whose inputs are the hidden channels.
    if (projects_ || cuda::is_quantized(problem_) || !has_short_strides(problem_) ||
        problem_.state_channels != problem_.hidden_channels) {
      return all_;
    }
    for (const Arithmetic arithmetic : arithmetics(problem_)) {
      const Recurrence work{arithmetic, pass_, gates_, products_, units_, batch_, directions_};
      add_each(persistent::tilings(work, chip_));
      if (!has_peephole) add_clusters(arithmetic);
      if (arithmetic != Arithmetic::scalar_f32) add_each(wide::tilings(work, chip_));
    }
    return all_;
  }

 private:
  [[nodiscard]] double multiplies_per_nanosecond() const {  // on each multiprocessor
    const Products products = fastest_products(problem_, chip_);
    if (products == Products::tf32) return fitted(828);
    if (products == Products::split_tf32) return fitted(326);
    return bytes_ == 2 ? fitted(1950) : 150;
  }

  // A step's share of the time of one layer's input product, or of its gradient.
  [[nodiscard]] double input_product() const {
    const double sums = 1.0 * directions_ * batch_ * gates_ * units_;
    const double multiplies = sums * input_channels_;
    return std::max(
        multiplies / (fitted(1.09) * multiplies_per_nanosecond() * chip_.multiprocessors),
        sums * bytes_ / fitted(1160));
  }

  // To save memory, inference holds only one sweep's gates, and its copy of the input if it needs
  // one. Together they take the room of at most 256 steps' gates, unless they are small.
  [[nodiscard]] int64_t longest_sweep(bool takes_input) const {
    constexpr int64_t kMostSteps = 256;
    constexpr int64_t kSmall = 1 << 20;  // elements
    if (problem_.purpose != BENCHRNN_INFERENCE || takes_input) return problem_.steps;
    const int64_t gates = int64_t{gates_} * units_;
    const int64_t copied =
        copies_input(problem_) && problem_.steps * batch_ * problem_.input_channels > kSmall
            ? problem_.input_channels
            : 0;
    const int64_t room = std::max(std::min(problem_.steps, kMostSteps) * gates, kSmall / batch_);
    const int64_t sweeps =
        ((problem_.steps - 1) / std::max<int64_t>(1, room / (gates + copied))) + 1;
    return ((problem_.steps - 1) / sweeps) + 1;
  }

  void add(Schedule schedule, double start, double step) {
    schedule.sweep_steps = longest_sweep(schedule.takes_input());
    if (!schedule.takes_input()) {
      start += launch_nanoseconds();
      step += input_product();
    }
    const int64_t sweeps = ((problem_.steps - 1) / schedule.sweep_steps) + 1;
    schedule.nanoseconds = layers_ * ((static_cast<double>(sweeps) * start) + (steps_ * step));
    all_.push_back(schedule);
  }

  void add_each(const auto& tilings) {
    for (const auto& tiling : tilings)
      add({tiling}, start_nanoseconds(tiling), step_nanoseconds(tiling));
  }

  // With shorter sweeps the upper layers start sooner, but each sweep costs a launch.
  void add_wavefronts(Schedule schedule, double start, double step) {
    const double host = problem_.execution == BENCHRNN_GRAPH ? 0 : 12000 * layers_;
    schedule.is_wavefront = true;
    start += fitted(84.5);
    if (!schedule.takes_input()) {
      start += launch_nanoseconds();
      step += (1 + (fitted(0.382) * (layers_ - 1))) * input_product();
    }
    const int64_t longest = longest_sweep(schedule.takes_input());
    for (int64_t sweeps = 2; sweeps <= std::min<int64_t>(problem_.steps, 1024); sweeps *= 2) {
      schedule.sweep_steps = ((problem_.steps - 1) / sweeps) + 1;
      if (schedule.sweep_steps > longest) continue;
      const double sweep = start + (static_cast<double>(schedule.sweep_steps) * step);
      schedule.nanoseconds =
          (static_cast<double>(sweeps) * std::max(sweep, host)) + ((layers_ - 1) * sweep);
      all_.push_back(schedule);
    }
  }

  [[nodiscard]] bool may_be_wavefront() const {
    return problem_.layers > 1 && problem_.layers <= kMostWavefrontLayers &&
           !cuda::joins_directions(problem_);
  }

  // A step costs its launches, the product's arithmetic and the reading of its weights.
  void add_stepwise() {
    const bool is_split = fastest_products(problem_, chip_) == Products::split_tf32;
    const double weights = static_cast<double>(problem_.state_channels * problem_.hidden_channels) *
                           gates_ / chip_.multiprocessors;
    const double product =
        weights *
        (((is_split ? fitted(0.972) : fitted(0.536)) * batch_ / multiplies_per_nanosecond()) +
         (fitted(0.0285) * bytes_));
    // cuBLASLt's kernels for such rows are slow.
    const bool is_unaligned = !is_split && units_ * bytes_ % 16 != 0;
    const double unaligned = is_unaligned ? std::min(18 * product, 25000 + (3 * product)) : 0;
    const double work = product + unaligned + (fitted(0.00714) * batch_ * units_);
    const int products = projects_ || cuda::is_vanilla_gru(problem_.cell) ? 2 : 1;
    const double latency =
        (is_split ? fitted(6510) : fitted(5980)) + (pass_ == BENCHRNN_BACKWARD ? fitted(552) : 0);
    double launches = is_split ? 20000 : 12000;
    if (problem_.execution == BENCHRNN_GRAPH) launches = 0;
    const double step = directions_ * std::max(products * launches, (products * latency) + work);
    add({Stepwise{}}, fitted(1650), step);
  }

  void add_single_step() {
    const double weights = 1.0 * gates_ * units_ * (input_channels_ + units_);
    const double work = weights * ((fitted(0.00000196) * bytes_) + (fitted(0.000203) * batch_));
    add({SingleStep{}}, 0, directions_ * (fitted(5370) + work));
  }

  void add_clusters(Arithmetic arithmetic) {
    const auto has_whole_pieces = [&](int64_t layer) {
      return cuda::layer_input_channels(problem_, layer) * bytes_ % 16 == 0;
    };
    const bool may_take_input = pass_ == BENCHRNN_FORWARD && problem_.cell == BENCHRNN_LSTM &&
                                has_whole_pieces(0) && has_whole_pieces(problem_.layers - 1);
    cluster::Work work{.arithmetic = arithmetic,
                       .pass = pass_,
                       .gates = gates_,
                       .products = products_,
                       .units = units_,
                       .batch = batch_,
                       .allows_wide_units = has_aligned_outputs(problem_, cluster::kWideUnits)};
    for (const int input_channels : {0, input_channels_}) {
      if (input_channels != 0 && !may_take_input) continue;
      work.input_channels = input_channels;
      work.sweeps = directions_;
      add_each(cluster::tilings(work, chip_));
      if (!may_be_wavefront()) continue;
      work.sweeps *= static_cast<int>(problem_.layers);
      for (const cluster::Tiling& tiling : cluster::tilings(work, chip_))
        add_wavefronts({tiling}, start_nanoseconds(tiling), step_nanoseconds(tiling));
    }
  }

  void add_fused() {
    const benchrnn_type type = problem_.tensors[BENCHRNN_SRC_LAYER].type;
    const bool is_strict = type == BENCHRNN_F32 && problem_.math == BENCHRNN_MATH_STRICT;
    if (is_strict || problem_.cell == BENCHRNN_RNN ||
        problem_.state_channels != problem_.output_channels)
      return;
    fused::Work work{.type = type,
                     .element_bytes = static_cast<int>(element_bytes(type)),
                     .second = projects_ ? fused::Second::projection : fused::Second::none,
                     .batch = batch_,
                     .state_channels = static_cast<int>(problem_.state_channels),
                     .units = units_};
    if (cuda::is_vanilla_gru(problem_.cell)) work.second = fused::Second::candidate;
    for (const int input_channels : {0, input_channels_}) {
      // An 8-bit product has 32-bit sums, which a longer one could overflow.
      constexpr int kLongestQuantized = 1 << 16;
      if (cuda::is_quantized(problem_) &&
          (input_channels == 0 ||
           input_channels + std::max(work.state_channels, units_) > kLongestQuantized)) {
        continue;
      }
      work.input_channels = input_channels;
      for (const fused::Tiling& tiling : fused::tilings(work, chip_))
        add({tiling}, directions_ * start_nanoseconds(tiling),
            directions_ * step_nanoseconds(tiling));
    }
  }

  const benchrnn_problem& problem_;
  benchrnn_pass pass_;
  const Chip& chip_;
  int directions_ = cuda::direction_count(problem_);
  int gates_ = cuda::gate_count(problem_.cell);
  int products_ = cuda::is_vanilla_gru(problem_.cell) ? 2 : 1;
  int batch_ = static_cast<int>(problem_.batch);
  int units_ = static_cast<int>(problem_.hidden_channels);
  int input_channels_ = static_cast<int>(cuda::most_input_channels(problem_));
  int bytes_ = operand_bytes(arithmetics(problem_).front());
  double layers_ = static_cast<double>(problem_.layers);
  double steps_ = static_cast<double>(problem_.steps);
  bool projects_ = cuda::has(problem_, BENCHRNN_WEIGHTS_PROJECTION);
  std::vector<Schedule> all_;
};

}  // namespace

bool Schedule::takes_input() const {
  if (const auto* tiling = as<cluster::Tiling>()) return tiling->work.input_channels != 0;
  if (const auto* tiling = as<fused::Tiling>()) return tiling->work.input_channels != 0;
  return as<SingleStep>() != nullptr;
}

Products fastest_products(const benchrnn_problem& problem, const Chip& chip) {
  if (cuda::is_quantized(problem)) {
    // A level less a whole shift is exact in tf32, and so is a weight.
    const float shift = problem.quantization.data_shift;
    return shift == std::rint(shift) && std::abs(shift) <= 256 ? Products::tf32 : Products::plain;
  }
  if (problem.tensors[BENCHRNN_SRC_LAYER].type != BENCHRNN_F32) return Products::plain;
  if (problem.math != BENCHRNN_MATH_STRICT) return Products::tf32;
  constexpr int64_t kFewRows = 16;  // for which cuBLASLt's kernels start sooner
  return chip.is_hopper && problem.steps * problem.batch > kFewRows ? Products::split_tf32
                                                                    : Products::plain;
}

std::vector<Schedule> schedules(const benchrnn_problem& problem, benchrnn_pass pass,
                                const Chip& chip) {
  return Planner(problem, pass, chip).all();
}

}  // namespace benchrnn::native
