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

// The cluster and persistent kernels' strides are 32-bit. Those of the workspace are, for any
// problem that has a tiling.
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

double launch_nanoseconds() { return fitted(2310); }

// The times are as measured on an H100.
class Planner {
 public:
  Planner(const benchrnn_problem& problem, benchrnn_pass pass, const Chip& chip)
      : problem_(problem), pass_(pass), chip_(chip) {}

  std::vector<Schedule> all() {
    add_stepwise();
    if (problem_.linear != 0) return all_;
    const bool has_peephole = cuda::has(problem_, BENCHRNN_WEIGHTS_PEEPHOLE);
    if (!has_peephole && pass_ == BENCHRNN_FORWARD) add_fused();
    // The others hold one matrix, from a state to gates of its own size.
    if (projects_ || cuda::is_quantized(problem_) || !has_short_strides(problem_) ||
        problem_.state_channels != problem_.hidden_channels) {
      return all_;
    }
    for (const Arithmetic arithmetic : arithmetics(problem_)) {
      add_persistent(arithmetic);
      if (has_peephole) continue;
      add_clusters(arithmetic);
      if (arithmetic != Arithmetic::scalar_f32) add_wide(arithmetic);
    }
    const vector::Tiling tiling{pass_, bytes_, gates_, turns_, units_, batch_, directions_};
    if (!has_peephole && fits(tiling, chip_))
      add({tiling}, start_nanoseconds(tiling), step_nanoseconds(tiling));
    return all_;
  }

 private:
  [[nodiscard]] double multiplies_per_nanosecond() const {  // on each multiprocessor
    const Products products = fastest_products(problem_, chip_);
    if (products == Products::tf32) return fitted(868);
    if (products == Products::split_tf32) return fitted(289);
    return bytes_ == 2 ? fitted(2810) : 150;
  }

  // Of one layer's input product, or its gradient, for each step.
  [[nodiscard]] double input_product() const {
    const double sums = 1.0 * directions_ * batch_ * gates_ * units_;
    const double multiplies = sums * input_channels_;
    return std::max(
        multiplies / (fitted(1.15) * multiplies_per_nanosecond() * chip_.multiprocessors),
        sums * bytes_ / fitted(1640));
  }

  // Inference holds the gates of only some steps. A further sweep costs some microseconds, so it
  // is for long sequences, and for making room beside a large copy of the input.
  [[nodiscard]] int64_t longest_sweep(bool takes_input) const {
    constexpr int64_t kMostSteps = 256;
    constexpr int64_t kSmall = 1 << 20;  // elements
    const int64_t rows = problem_.steps * batch_;
    if (problem_.purpose != BENCHRNN_INFERENCE || takes_input) return problem_.steps;
    int64_t sweeps = rows * gates_ * units_ <= kSmall ? 1 : ((problem_.steps - 1) / kMostSteps) + 1;
    const bool copies = copies_input(problem_) || cuda::is_quantized(problem_);
    if (copies && rows * problem_.input_channels > kSmall) sweeps *= 2;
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

  // Short sweeps fill the wavefront sooner, and each costs a start. Launched directly, each also
  // takes the host's time.
  void add_wavefronts(Schedule schedule, double start, double step) {
    const double host = problem_.execution == BENCHRNN_GRAPH ? 0 : 12000 * layers_;
    schedule.is_wavefront = true;
    start += fitted(520);
    if (!schedule.takes_input()) {
      start += launch_nanoseconds();
      step += (1 + (fitted(1.3) * (layers_ - 1))) * input_product();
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

  // Launches, the product's arithmetic and the reading of its weights.
  void add_stepwise() {
    if (pass_ == BENCHRNN_FORWARD ? is_single_step(problem_) : has_single_step_backward(problem_))
      return add({Stepwise{}}, 0, 3000.0 * directions_);
    const bool is_split = fastest_products(problem_, chip_) == Products::split_tf32;
    const double weights = static_cast<double>(problem_.state_channels * problem_.hidden_channels) *
                           gates_ / chip_.multiprocessors;
    const double product =
        weights *
        (((is_split ? fitted(0.762) : fitted(0.715)) * batch_ / multiplies_per_nanosecond()) +
         (fitted(0.0199) * bytes_));
    // cuBLASLt's kernels for such rows are slow.
    const bool is_unaligned = !is_split && units_ * bytes_ % 16 != 0;
    const double unaligned = is_unaligned ? std::min(18 * product, 25000 + (3 * product)) : 0;
    const double work = product + unaligned + (fitted(0.00681) * batch_ * units_);
    const int products = projects_ || cuda::is_vanilla_gru(problem_.cell) ? 2 : 1;
    const double latency =
        (is_split ? fitted(7180) : fitted(6060)) + (pass_ == BENCHRNN_BACKWARD ? fitted(753) : 0);
    double launches = is_split ? 20000 : 12000;
    if (problem_.execution == BENCHRNN_GRAPH) launches = 0;
    const double step = directions_ * std::max(products * launches, (products * latency) + work);
    add({Stepwise{}}, fitted(3170), step);
    // In inference the layers share their states, and always a projection's gradient. Larger
    // steps fill the GPU alone, and would push each other out of the L2 cache.
    constexpr int64_t kMostCells = 1 << 18;
    if (may_be_wavefront() && !projects_ && problem_.purpose != BENCHRNN_INFERENCE &&
        int64_t{batch_} * units_ <= kMostCells) {
      const double overlapped = is_split ? fitted(1700) + work : fitted(500) + (fitted(0.8) * work);
      add_wavefronts(
          {Stepwise{}}, fitted(25000),
          std::max(step, layers_ * directions_ * std::max(products * launches, overlapped)));
    }
  }

  void add_persistent(Arithmetic arithmetic) {
    const bool is_forward = pass_ == BENCHRNN_FORWARD;
    const Recurrence recurrence{.arithmetic = arithmetic,
                                .directions = directions_,
                                .batch = batch_,
                                .units = units_,
                                .sums_per_unit = is_forward ? gates_ : 1,
                                .depth = is_forward ? units_ : gates_ * units_,
                                .products = turns_};
    for (const Tiling& tiling : tilings(recurrence, chip_)) {
      const double start = sweep_nanoseconds(tiling, 0);
      add({tiling}, start, sweep_nanoseconds(tiling, 1) - start);
    }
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
                       .products = turns_,
                       .units = units_,
                       .batch = batch_,
                       .allows_wide_units = has_aligned_outputs(problem_, cluster::kWideUnits)};
    for (const int input_channels : {0, input_channels_}) {
      if (input_channels != 0 && !may_take_input) continue;
      work.input_channels = input_channels;
      work.sweeps = directions_;
      for (const cluster::Tiling& tiling : cluster::tilings(work, chip_))
        add({tiling}, start_nanoseconds(tiling), step_nanoseconds(tiling));
      if (!may_be_wavefront()) continue;
      work.sweeps *= static_cast<int>(problem_.layers);
      for (const cluster::Tiling& tiling : cluster::tilings(work, chip_))
        add_wavefronts({tiling}, start_nanoseconds(tiling), step_nanoseconds(tiling));
    }
  }

  void add_wide(Arithmetic arithmetic) {
    const wide::Work work{arithmetic, pass_, gates_, turns_, units_, batch_, directions_};
    for (const wide::Tiling& tiling : wide::tilings(work, chip_))
      add({tiling}, start_nanoseconds(tiling), step_nanoseconds(tiling));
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
  int turns_ = cuda::is_vanilla_gru(problem_.cell) ? 2 : 1;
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
  return false;
}

Products fastest_products(const benchrnn_problem& problem, const Chip& chip) {
  if (cuda::is_quantized(problem)) {
    // A level less a whole shift is exact in tf32, and so is a weight.
    const float shift = problem.quantization.data_shift;
    return shift == std::rint(shift) && std::abs(shift) <= 256 ? Products::tf32 : Products::plain;
  }
  if (problem.tensors[BENCHRNN_SRC_LAYER].type != BENCHRNN_F32) return Products::plain;
  if (problem.math != BENCHRNN_MATH_STRICT) return Products::tf32;
  return chip.is_hopper && !is_single_step(problem) ? Products::split_tf32 : Products::plain;
}

std::vector<Schedule> schedules(const benchrnn_problem& problem, benchrnn_pass pass,
                                const Chip& chip) {
  return Planner(problem, pass, chip).all();
}

}  // namespace benchrnn::native
