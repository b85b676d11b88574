#include "ref/gradient_sums.hpp"

#include <algorithm>
#include <utility>

#include "ref/simd/product.hpp"

namespace benchrnn::ref {
namespace {

constexpr int64_t kChunkPositions = 16;

int64_t lanes_for(int64_t doubles) { return (doubles + kLanes - 1) / kLanes; }

double* as_doubles(Lanes* lanes) { return reinterpret_cast<double*>(lanes); }

// What one row's squared distance from a draw counts for: one over its number of draws.
Lanes draw_shares(const Block& block) {
  Lanes shares{};
  for (int lane = 0; lane < kLanes; ++lane) {
    if (block[lane].draw == 0) continue;
    shares[lane] = 1.0 / static_cast<double>(std::ranges::count_if(block, [&](const Lane& other) {
                     return other.draw != 0 && other.row == block[lane].row;
                   }));
  }
  return shares;
}

}  // namespace

TermLines term_lines(const View& gradient, const Term& term, int64_t stacked_layer) {
  if (term.operand == kOnes) return {{stacked_layer * gradient.dims[2] + term.gate, 1}, 1};
  return {matrix_lines(gradient, stacked_layer, term.gate), gradient.dims[2]};
}

GradientSums::GradientSums(const Problem& problem, const Sketch& sketch)
    : sketch_(sketch),
      terms_(cell_of(problem.cell).equations.terms(problem)),
      offsets_(problem.stacked_layers()) {
  const auto widths = series_widths(problem);
  for (const Term& term : terms_) {
    widths_[term.gradient] = widths[term.gradient];
    if (term.operand == kOnes) continue;
    widths_[term.operand] = widths[term.operand];
    is_multiplied_[term.gradient] = true;
  }
  size_t used = 0;
  int64_t most_panels = 0;
  for (int64_t layer = 0; layer < problem.stacked_layers(); ++layer) {
    for (int series = 0; series < kMaxSeries; ++series) {
      offsets_[layer].moments[series] = std::exchange(used, used + lanes_for(3 * widths_[series]));
    }
    for (size_t term = 0; term < terms_.size(); ++term) {
      if (terms_[term].operand == kOnes) continue;
      const int64_t count = panels(layer, terms_[term].gradient);
      ++used;
      offsets_[layer].products[term] =
          std::exchange(used, used + count * widths_[terms_[term].operand]);
      most_panels = std::max(most_panels, count);
    }
  }
  sums_ = LaneArray(used);
  std::ranges::fill(sums_.first(used), Lanes{});
  folded_ = LaneArray(most_panels * kLanes);
  panels_ = LaneArray(most_panels * kChunkPositions * kLanes);
}

Columns GradientSums::columns(int64_t stacked_layer, int series) const {
  return sketch_.columns(stacked_layer, series, widths_[series]);
}

int64_t GradientSums::panels(int64_t stacked_layer, int series) const {
  return lanes_for(columns(stacked_layer, series).size());
}

Moments GradientSums::moments(int64_t stacked_layer, int series) const {
  const double* first = as_doubles(sums_.data() + offsets_[stacked_layer].moments[series]);
  const size_t width = widths_[series];
  return {{first, width}, {first + width, width}, {first + 2 * width, width}};
}

std::span<const double> GradientSums::product(int64_t stacked_layer, size_t term,
                                              int64_t input) const {
  const int64_t count = columns(stacked_layer, terms_[term].gradient).size();
  Lanes* row = sums_.data() + offsets_[stacked_layer].products[term] + input * lanes_for(count);
  return {as_doubles(row), static_cast<size_t>(count)};
}

void GradientSums::absorb(GradientSums& other) {
  for (size_t at = 0; at < sums_.size(); ++at) {
    sums_.data()[at] += std::exchange(other.sums_.data()[at], Lanes{});
  }
}

void GradientSums::add(int64_t stacked_layer, const LayerTape& tape, const Block& block,
                       const Route& route) {
  const Lanes all_shares = draw_shares(block);
  for (int64_t position = 0; position < route.positions(); ++position) {
    Lanes counted{}, shares{};
    for (int lane = 0; lane < kLanes; ++lane) {
      if (position >= route.length(lane)) continue;
      counted[lane] = block[lane].is_exact() ? 1 : 0;
      shares[lane] = all_shares[lane];
    }
    std::array<Norms, kMaxSeries> norms;
    for (int series = 0; series < kMaxSeries; ++series) {
      if (widths_[series] == 0) continue;
      norms[series] =
          add_moments(stacked_layer, series, tape.series[series][position], block, counted, shares);
    }
    add_couplings(stacked_layer, norms);
  }
  for (int64_t first = 0; first < route.positions(); first += kChunkPositions) {
    const int64_t count = std::min(kChunkPositions, route.positions() - first);
    for (int series = kSaved; series < kMaxSeries; ++series) {
      if (is_multiplied_[series]) add_products(stacked_layer, series, tape, block, first, count);
    }
  }
}

GradientSums::Norms GradientSums::add_moments(int64_t stacked_layer, int series,
                                              ConstChannels channels, const Block& block,
                                              const Lanes& counted, const Lanes& shares) {
  double* sum = as_doubles(sums_.data() + offsets_[stacked_layer].moments[series]);
  double* energy = sum + channels.size();
  double* noise = energy + channels.size();
  Norms norms;
  for (int lane = 0; lane < kLanes; ++lane) {
    if (shares[lane] == 0) continue;
    const int exact = block[lane].exact_lane;
    double of_lane = 0;
    for (size_t at = 0; at < channels.size(); ++at) {
      const double distance = channels[at][lane] - channels[at][exact];
      noise[at] += shares[lane] * distance * distance;
      of_lane += distance * distance;
    }
    norms.noise[exact] += shares[lane] * of_lane;
  }
  for (size_t at = 0; at < channels.size(); ++at) {
    const Lanes value = counted * channels[at];
    sum[at] += total(value);
    energy[at] += total(value * value);
    norms.energy += value * value;
  }
  return norms;
}

void GradientSums::add_couplings(int64_t stacked_layer,
                                 const std::array<Norms, kMaxSeries>& norms) {
  for (size_t term = 0; term < terms_.size(); ++term) {
    if (terms_[term].operand == kOnes) continue;
    const Norms &x = norms[terms_[term].operand], &g = norms[terms_[term].gradient];
    sums_.data()[offsets_[stacked_layer].products[term] - 1] +=
        Lanes{total(x.energy * g.energy), total(x.energy * g.noise), total(x.noise * g.energy)};
  }
}

Coupling GradientSums::coupling(int64_t stacked_layer, size_t term) const {
  const Lanes& sums = sums_.data()[offsets_[stacked_layer].products[term] - 1];
  return {sums[0], sums[1], sums[2]};
}

void GradientSums::add_products(int64_t stacked_layer, int gradient, const LayerTape& tape,
                                const Block& block, int64_t first, int64_t count) {
  const Columns sketched = columns(stacked_layer, gradient);
  const int64_t panel_count = lanes_for(sketched.size());
  const Channels folded = folded_.first(panel_count * kLanes);
  const double* multipliers = sketch_.multipliers().data();
  // A panel holds eight columns of G R, for each position and lane.
  for (int64_t position = 0; position < count; ++position) {
    const Channels values = tape.series[gradient][first + position];
    std::ranges::fill(folded, Lanes{});
    for (size_t start = 0; start < values.size(); start += sketched.folded) {
      const size_t end = std::min(values.size(), start + sketched.folded);
      for (size_t at = start; at < end; ++at)
        add_scaled(folded[at - start], multipliers[at], values[at]);
    }
    for (size_t single = 0; single < sketched.singles.size(); ++single) {
      const int64_t channel = sketched.singles[single];
      folded[sketched.folded + single] = multipliers[channel] * values[channel];
    }
    for (size_t column = 0; column < folded.size(); ++column) {
      Lanes* panel = panels_.data() + (column / kLanes * count + position) * kLanes;
      for (int lane = 0; lane < kLanes; ++lane) {
        panel[lane][column % kLanes] = block[lane].is_exact() ? folded[column][lane] : 0;
      }
    }
  }
  for (size_t term = 0; term < terms_.size(); ++term) {
    if (terms_[term].gradient != gradient || terms_[term].operand == kOnes) continue;
    const Series& operand = tape.series[terms_[term].operand];
    for (int64_t panel = 0; panel < panel_count; ++panel) {
      multiply({as_doubles(operand[first].data()), kLanes, 1, operand.width, kLanes,
                panels_.data() + panel * count * kLanes,
                sums_.data() + offsets_[stacked_layer].products[term] + panel, panel_count, false,
                count, operand.stride * kLanes});
    }
  }
}

}  // namespace benchrnn::ref
