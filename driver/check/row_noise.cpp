#include "driver/check/row_noise.hpp"

#include <algorithm>
#include <array>

namespace benchrnn {
namespace {

using ref::kLanes;
using ref::Lanes;

// The inner products of the lanes' distances from lane 0.
using Products = std::array<Lanes, kLanes>;

void add_pairs(const Products& products, Alignment& alignment) {
  for (int lane = 2; lane < kLanes; ++lane) {
    for (int other = 1; other < lane; ++other) {
      alignment.squared_products += products[lane][other] * products[lane][other];
      alignment.squared_norms += products[lane][lane] * products[other][other];
    }
  }
}

// All `count`, unless the draws clearly show fewer.
double freedom_of(const Alignment& alignment, size_t count, bool wavers) {
  const auto all = static_cast<double>(count);
  if (wavers || !(alignment.squared_products > 0)) return all;
  return std::min(all, 4 * alignment.squared_norms / alignment.squared_products);
}

}  // namespace

void NoiseTally::add_round(const ref::Series& output, int64_t slices) {
  expected_.resize(slices * output.width);
  squares_.resize(slices * output.width);
  by_slice_.resize(slices);
  Products of_row{};
  size_t at = 0;
  for (int64_t slice = 0; slice < slices; ++slice) {
    Products products{};
    for (const Lanes& value : output[slice]) {
      Lanes distance;
      for (int lane = 0; lane < kLanes; ++lane) distance[lane] = value[lane] - value[0];
      expected_[at] = value[0];
      squares_[at++] += ref::total(distance * distance);
      for (int lane = 1; lane < kLanes; ++lane)
        ref::add_scaled(products[lane], distance[lane], distance);
    }
    add_pairs(products, by_slice_[slice]);
    double squares = 0;
    for (int lane = 0; lane < kLanes; ++lane) squares += products[lane][lane];
    for (int lane = 0; lane < kLanes && squares > 0; ++lane)
      ref::add_scaled(of_row[lane], 1 / squares, products[lane]);
  }
  add_pairs(of_row, whole_);
  draws_ += kLanes - 1;
}

RowNoise NoiseTally::noise(bool wavers) const {
  RowNoise noise{expected_, squares_, {}, freedom_of(whole_, expected_.size(), wavers)};
  const size_t width = expected_.size() / by_slice_.size();
  for (size_t slice = 0; slice < by_slice_.size(); ++slice) {
    Strength strength;
    for (size_t at = slice * width; at < (slice + 1) * width; ++at)
      strength += {noise.variances[at] /= draws_, expected_[at] * expected_[at]};
    noise.slices.push_back({strength, freedom_of(by_slice_[slice], width, wavers)});
  }
  return noise;
}

}  // namespace benchrnn
