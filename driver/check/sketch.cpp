#include "driver/check/sketch.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "ref/outer_products.hpp"
#include "ref/random.hpp"

namespace benchrnn {
namespace {

using ref::kLanes;
using ref::kOnes;
using ref::Lanes;

// So many that an f32 element that is off by 0.1% of the rms still stands out. A column's noise
// grows as the root of its channels, and of the number of terms in each element.
int64_t columns_for(const ref::Problem& problem, int64_t width) {
  const double terms = static_cast<double>(problem.steps) * static_cast<double>(problem.batch);
  const double by_noise = std::clamp(0x1p19 / terms, 8.0, 32.0);
  const auto channels = static_cast<int64_t>(std::min(by_noise, std::sqrt(width)));
  return std::min(width, ((width - 1) / (channels * kLanes) + 1) * kLanes);
}

template <class Value>
void move_into(std::vector<Value>& to, std::vector<Value>& from) {
  for (size_t at = 0; at < to.size(); ++at) to[at] += std::exchange(from[at], Value{});
}

void add_carried(Sketch::Layer& layer, const ref::LayerTape& tape, const ref::Route& route) {
  const bool has_cell = tape.cell_state.width > 0;
  const ref::Channels carried =
      (has_cell ? tape.cell_gradient_energy : tape.state_gradient_energy)[0];
  for (size_t at = 0; at < carried.size(); ++at) {
    Lanes square = Lanes{} + 1;
    for (int lane = 0; has_cell && lane < kLanes; ++lane) {
      double least = std::abs(tape.cell_state[0][at][lane]);
      for (int64_t position = 1; least > 1 && route.is_active(lane, position); ++position)
        least = std::min(least, std::abs(tape.cell_state[position][at][lane]));
      square[lane] = std::max(least * least, 1.0);
    }
    Lanes energy = carried[at];
    for (std::vector<double>& energies : layer.carried_energies) {
      energies[at] += ref::total(energy);
      energy *= square;
    }
  }
}

}  // namespace

Sketch::Sketch(const ref::Model& model) : terms(terms_of(model)) {
  const ref::Problem& problem = model.problem;
  for (int64_t at = 0; at < std::max(problem.hidden_channels, problem.output_channels); ++at) {
    const uint64_t key = ref::key_of(at);
    multipliers.push_back(((key & 1) != 0 ? 1 : -1) * (1 + ref::uniform(key)));
  }
  for (const ref::Term& term : terms) {
    const int64_t width = series_widths(problem, 0)[term.gradient];
    columns.push_back(term.operand == kOnes ? width : columns_for(problem, width));
  }
  for (int64_t at = 0; at < problem.stacked_layers(); ++at) {
    const auto widths = series_widths(problem, at / problem.directions());
    Layer& layer = layers.emplace_back();
    layer.term_energies.resize(terms.size());
    layer.carried_energies.fill(std::vector<double>(problem.hidden_channels));
    for (const ref::Term& term : terms) {
      const bool is_product = term.operand != kOnes;
      layer.sums.emplace_back((is_product ? widths[term.operand] : 1) *
                              ref::lanes_for(columns[layer.sums.size()]));
      layer.energies[term.gradient].resize(widths[term.gradient]);
      if (is_product) layer.energies[term.operand].resize(widths[term.operand]);
    }
  }
}

void Sketch::absorb(Sketch& other) {
  for (size_t at = 0; at < layers.size(); ++at) {
    Layer &to = layers[at], &from = other.layers[at];
    for (size_t term = 0; term < terms.size(); ++term) move_into(to.sums[term], from.sums[term]);
    for (int series = 0; series < ref::kMaxSeries; ++series)
      move_into(to.energies[series], from.energies[series]);
    move_into(to.term_energies, from.term_energies);
    for (size_t power = 0; power < to.carried_energies.size(); ++power)
      move_into(to.carried_energies[power], from.carried_energies[power]);
  }
}

void Sketch::add(const ref::Tape& tape, const ref::Route& route) {
  constexpr int64_t kChunk = ref::OuterProducts::kPositions;
  for (int64_t at = 0; route.stacked(at) < std::ssize(layers); ++at) {
    Layer& layer = layers[route.stacked(at)];
    add_energies(layer, tape.layer(route, at), route);
    for (int64_t first = 0; first < route.positions(); first += kChunk)
      add_products(layer, tape.layer(route, at), first,
                   std::min(kChunk, route.positions() - first));
  }
}

void Sketch::add_energies(Layer& layer, const ref::LayerTape& tape, const ref::Route& route) const {
  add_carried(layer, tape, route);
  for (int64_t position = 0; position < route.positions(); ++position) {
    Lanes active{};
    for (int lane = 0; lane < kLanes; ++lane)
      active[lane] = route.is_active(lane, position) ? 1 : 0;
    std::array<Lanes, ref::kMaxSeries> norms{};
    for (int series = 0; series < ref::kMaxSeries; ++series) {
      const ref::Channels values = tape.series[series][position];
      for (size_t at = 0; at < layer.energies[series].size(); ++at) {
        const Lanes square = active * values[at] * values[at];
        layer.energies[series][at] += ref::total(square);
        norms[series] += square;
      }
    }
    for (size_t at = 0; at < terms.size(); ++at) {
      const Lanes& operand = terms[at].operand == kOnes ? active : norms[terms[at].operand];
      layer.term_energies[at] += ref::total(operand * norms[terms[at].gradient]);
    }
  }
}

void Sketch::add_products(Layer& layer, const ref::LayerTape& tape, int64_t first,
                          int64_t count) const {
  ref::OuterProducts products;
  int held = kOnes;  // the gradient in `products`
  for (size_t index = 0; index < terms.size(); ++index) {
    const ref::Term& term = terms[index];
    const ref::Series& gradient = tape.series[term.gradient];
    if (term.operand == kOnes) {
      ref::add_sums(ref::as_doubles(layer.sums[index].data()), gradient, first, count);
      continue;
    }
    if (std::exchange(held, term.gradient) != term.gradient)
      products.set_gradient(gradient, first, count, columns[index], multipliers);
    products.add_to(layer.sums[index].data(), tape.series[term.operand]);
  }
}

}  // namespace benchrnn
