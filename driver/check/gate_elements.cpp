#include "driver/check/gate_elements.hpp"

#include <algorithm>
#include <utility>

#include "driver/check/noisy_runs.hpp"

namespace benchrnn {
namespace {

using ref::Lanes;

constexpr int64_t kChunk = 32;

// One channel of a series at some positions.
struct Factors {
  std::array<Floats, kChunk> runs;
  std::array<double, kChunk> exact;
};

void read_factors(const ref::Series& series, int64_t first, int64_t count, const Lanes& scales,
                  std::vector<Factors>& factors) {
  factors.resize(series.width);
  for (int64_t position = 0; position < count; ++position) {
    for (int64_t channel = 0; channel < series.width; ++channel) {
      const Lanes& value = series[first + position][channel];
      factors[channel].runs[position] = __builtin_convertvector(value * scales, Floats);
      factors[channel].exact[position] = value[0];
    }
  }
}

}  // namespace

GateElements::GateElements(const Gate& gate, std::span<const Offender> columns)
    : gate_(gate), is_whole_(columns.empty()) {
  const auto add_line = [&](int64_t input, int64_t first, int64_t stride) {
    for (int64_t channel = first; channel < gate.view.width(); channel += stride)
      elements_.push_back({input, channel});
  };
  for (int64_t input = 0; is_whole_ && input < gate.lines.count; ++input) add_line(input, 0, 1);
  for (const Offender& column : columns) {
    add_line(gate.term.operand == ref::kOnes ? 0 : column.index[2],
             column.index[gate.view.rank - 1], gate.columns());
  }
}

void GateElements::start_round(int round) {
  scales_ = NoisyRuns::scales(round);
  inflow_energy_ = 0;
  for (Element& element : elements_) {
    double energy = 0;
    for (const double sum : std::exchange(element.groups, {})) energy += sum * sum;
    // The runs begin at the size of the largest partial sum, so that they round as coarsely as any
    // order of adding would. The offset is taken off again at the end. Coarse rounding swallows
    // tiny terms and their noise, so the first round begins at 0.
    const double start = gate_.start(element.input, element.channel);
    const double size = round == 0 ? 0 : std::sqrt(2 * energy) + std::abs(start);
    const double first = std::copysign(size, std::exchange(element.exact, 0));
    element.offset = first - start;
    element.runs = __builtin_convertvector(first * scales_, Floats);
  }
}

void GateElements::add(const ref::LayerTape& tape, int64_t positions, double inflow) {
  Lanes one = Lanes{} + 1;
  const bool has_operand = gate_.term.operand != ref::kOnes;
  const ref::Series operand = has_operand ? tape.series[gate_.term.operand] : ref::Series{&one, 1};
  double operand_energy = 0;
  std::vector<Factors> inputs, channels;
  for (int64_t first = 0; first < positions; first += kChunk) {
    const int64_t count = std::min(kChunk, positions - first);
    // A group is every fourth step of a quarter of the sequence.
    std::array<int64_t, kChunk> groups{};
    for (int64_t at = 0; at < count; ++at) groups[at] = (first + at) * 4 / positions * 4 + at % 4;
    read_factors(operand, first, count, one, inputs);
    read_factors(tape.series[gate_.term.gradient], first, count, scales_, channels);
    for (Element& element : elements_) {
      const Factors &x = inputs[element.input], &g = channels[element.channel];
      Floats runs = element.runs;
      double exact = element.exact;
      for (int64_t at = 0; at < count; ++at) {
        runs += x.runs[at] * g.runs[at];
        const double term = x.exact[at] * g.exact[at];
        exact += term;
        element.groups[groups[at]] += static_cast<float>(term);
      }
      element.runs = runs;
      element.exact = exact;
    }
    for (int64_t at = first; at < first + count; ++at)
      operand_energy += ref::sum_of_squares(operand[at])[0];
  }
  operand_energy /= static_cast<double>(positions * operand.width);
  double gradient_energy = 0;
  for (const ref::Series& state : {tape.state_gradient_energy, tape.cell_gradient_energy}) {
    for (const Lanes& energy : state[0])
      gradient_energy += energy[0] / static_cast<double>(state.width);
  }
  inflow_energy_ += std::max(operand_energy, inflow * inflow) * gradient_energy;
}

const Mismatch& GateElements::finish_round(const Divergence& divergence,
                                           const BoundVisitor& visit_bound) {
  const ref::View& view = gate_.view;
  const auto place = [&](size_t at) {
    return view.index_of(gate_.lines.of(elements_[at].input), elements_[at].channel);
  };
  std::vector<double> got(elements_.size());
  Slice slice{.describe = [&](size_t at) {
    const Element& element = elements_[at];
    return Offender{place(at), element.exact + gate_.start(element.input, element.channel),
                    got[at]};
  }};
  if (visit_bound) slice.visit_bound = [&](const Offender& it) { visit_bound(gate_.tensor, it); };
  slice.resize(elements_.size());
  const ref::LaneArray runs(elements_.size());
  for (size_t at = 0; at < elements_.size(); ++at) {
    const auto& [input, channel, exact, sums, groups, offset] = elements_[at];
    const double expected = exact + gate_.start(input, channel);
    view.read(gate_.lines.of(input), channel, {&got[at], 1});
    Lanes& run = runs.data()[at] = __builtin_convertvector(sums, Lanes) / scales_ - offset;
    run[0] = expected;
    bool fits = true;
    for (int lane = 0; lane < ref::kLanes; ++lane)
      fits = fits && std::abs(run[lane]) <= format_of(view.type).highest;
    slice.expected[at] = exact;
    slice.own_signal.push_back(gate_.size(input, channel));
    slice.error[at] = got[at] - expected;
    slice.variance[at] =
        fits ? gate_.variance(input, channel, exact) + divergence.of_gradient() : NAN;
  }
  slice.signal =
      std::max(typical_size(slice.expected), NoiseModel::least_signal(std::sqrt(inflow_energy_)));
  comparison_.start_round();
  Scores scores = comparison_.add_runs(runs.first(runs.size()), slice);
  scores += comparison_.test_elements(slice);
  // Elements that were picked for their errors say nothing of the rms.
  if (is_whole_) comparison_.test_rms(scores, gate_.degrees_of_freedom(view.width()));
  return comparison_.mismatch();
}

}  // namespace benchrnn
