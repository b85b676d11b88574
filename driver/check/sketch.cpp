#include "driver/check/sketch.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ref/random.hpp"

namespace benchrnn {
namespace {

using ref::kLanes;
using ref::kOnes;
using ref::Lanes;
using ref::lanes_for;

// The widest block at which an f32 element that is off by 0.1% of the rms still stands out. A
// block's noise grows as the root of its width, and of the number of terms in each element.
int64_t block_for(const ref::Problem& problem) {
  const double terms = static_cast<double>(problem.steps) * static_cast<double>(problem.batch);
  const double by_noise = std::clamp(0x1p19 / terms, 8.0, 32.0);
  const double by_cost = std::sqrt(static_cast<double>(problem.hidden_channels));
  return static_cast<int64_t>(std::min(by_noise, by_cost));
}

}  // namespace

Sketch::Sketch(const ref::Problem& problem)
    : terms_(terms_of(problem)),
      block_(block_for(problem)),
      multipliers_(std::max(problem.hidden_channels, problem.output_channels)),
      hidden_channels_(problem.hidden_channels),
      columns_(multipliers_.size()),
      products_(folded(std::ssize(multipliers_))) {
  for (size_t channel = 0; channel < multipliers_.size(); ++channel) {
    const uint64_t key = ref::key_of(channel);
    multipliers_[channel] = ((key & 1) != 0 ? 1 : -1) * (1 + ref::uniform(key));
  }
  const auto widths = series_widths(problem);
  const auto take = [&](int64_t size) { return std::exchange(layer_size_, layer_size_ + size); };
  for (size_t index = 0; index < terms_.size(); ++index) {
    const ref::Term& term = terms_[index];
    widths_[term.gradient] = widths[term.gradient];
    if (term.operand != kOnes) widths_[term.operand] = widths[term.operand];
    const int64_t inputs = term.operand == kOnes ? 1 : widths[term.operand];
    term_offsets_.push_back(take(1 + inputs * lanes_for(columns(index))));
  }
  for (int series = 0; series < ref::kMaxSeries; ++series)
    energy_offsets_[series] = take(lanes_for(widths_[series]));
  carried_offset_ = take(lanes_for(hidden_channels_));
  sums_ = ref::LaneArray::zeros(layer_size_ * problem.stacked_layers());
}

int64_t Sketch::folded(int64_t width) const {
  return std::min(width, ((width - 1) / (block_ * kLanes) + 1) * kLanes);
}

int64_t Sketch::columns(size_t term) const {
  const int64_t width = widths_[terms_[term].gradient];
  return terms_[term].operand == kOnes ? width : folded(width);
}

double* Sketch::at(int64_t stacked_layer, size_t offset) const {
  return ref::as_doubles(sums_.data() + stacked_layer * layer_size_ + offset);
}

std::span<const double> Sketch::line(int64_t stacked_layer, size_t term, int64_t input) const {
  const int64_t count = columns(term);
  return {at(stacked_layer, term_offsets_[term] + 1 + input * lanes_for(count)),
          static_cast<size_t>(count)};
}

std::span<const double> Sketch::energies(int64_t stacked_layer, int series) const {
  return {at(stacked_layer, energy_offsets_[series]), static_cast<size_t>(widths_[series])};
}

std::span<const double> Sketch::carried_energies(int64_t stacked_layer) const {
  return {at(stacked_layer, carried_offset_), static_cast<size_t>(hidden_channels_)};
}

double Sketch::energy(int64_t stacked_layer, size_t term) const {
  return *at(stacked_layer, term_offsets_[term]);
}

void Sketch::absorb(Sketch& other) {
  for (size_t at = 0; at < sums_.size(); ++at) {
    sums_.data()[at] += std::exchange(other.sums_.data()[at], Lanes{});
  }
}

void Sketch::add(const ref::Tape& tape, const ref::Route& route) {
  constexpr int64_t kChunk = ref::OuterProducts::kPositions;
  for (int64_t layer = 0; layer < std::ssize(tape.layers); ++layer) {
    const ref::LayerTape& own = tape.layers[layer];
    const bool has_cell = own.cell_gradient_energy.width > 0;
    double* carried = at(route.stacked(layer), carried_offset_);
    for (const Lanes& energy : (has_cell ? own.cell_gradient_energy : own.state_gradient_energy)[0])
      *carried++ += ref::total(energy);
    for (int64_t first = 0; first < route.positions(); first += kChunk) {
      const int64_t count = std::min(kChunk, route.positions() - first);
      for (int64_t position = first; position < first + count; ++position)
        add_energies(route.stacked(layer), own, route, position);
      for (int series = ref::kSaved; series < ref::kMaxSeries; ++series)
        add_products(route.stacked(layer), own, series, first, count);
    }
  }
}

void Sketch::add_energies(int64_t stacked_layer, const ref::LayerTape& tape,
                          const ref::Route& route, int64_t position) {
  Lanes active{};
  for (int lane = 0; lane < kLanes; ++lane) active[lane] = route.is_active(lane, position) ? 1 : 0;
  std::array<Lanes, ref::kMaxSeries> norms{};
  for (int series = 0; series < ref::kMaxSeries; ++series) {
    double* energies = at(stacked_layer, energy_offsets_[series]);
    const ref::Channels values = tape.series[series][position];
    for (int64_t channel = 0; channel < widths_[series]; ++channel) {
      const Lanes square = active * values[channel] * values[channel];
      energies[channel] += ref::total(square);
      norms[series] += square;
    }
  }
  for (size_t index = 0; index < terms_.size(); ++index) {
    const ref::Term& term = terms_[index];
    double* energy = at(stacked_layer, term_offsets_[index]);
    *energy +=
        ref::total((term.operand == kOnes ? active : norms[term.operand]) * norms[term.gradient]);
    if (term.operand != kOnes) continue;
    const ref::Channels values = tape.series[term.gradient][position];
    for (size_t channel = 0; channel < values.size(); ++channel)
      energy[kLanes + channel] += multipliers_[channel] * ref::total(values[channel]);
  }
}

void Sketch::add_products(int64_t stacked_layer, const ref::LayerTape& tape, int gradient,
                          int64_t first, int64_t count) {
  const auto is_wanted = [&](const ref::Term& term) {
    return term.gradient == gradient && term.operand != kOnes;
  };
  if (std::ranges::none_of(terms_, is_wanted)) return;
  const ref::Channels columns = columns_.first(folded(widths_[gradient]));
  products_.start(first, count, std::ssize(columns));
  for (int64_t position = first; position < first + count; ++position) {
    const ref::Channels values = tape.series[gradient][position];
    std::ranges::fill(columns, Lanes{});
    for (size_t start = 0; start < values.size(); start += columns.size()) {
      for (size_t at = start; at < std::min(values.size(), start + columns.size()); ++at)
        ref::add_scaled(columns[at - start], multipliers_[at], values[at]);
    }
    products_.set_gradient(position, columns);
  }
  for (size_t index = 0; index < terms_.size(); ++index) {
    if (!is_wanted(terms_[index])) continue;
    products_.add_to(sums_.data() + stacked_layer * layer_size_ + term_offsets_[index] + 1,
                     tape.series[terms_[index].operand]);
  }
}

}  // namespace benchrnn
