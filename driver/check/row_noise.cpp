#include "driver/check/row_noise.hpp"

#include <algorithm>

#include "driver/check/row_survey.hpp"
#include "ref/grid.hpp"

namespace benchrnn {
namespace {

using ref::kLanes;
using ref::Lanes;

// The inner products of the lanes' distances from lane 0.
using Products = std::array<Lanes, kLanes>;

// Two draws in n independent directions have a squared cosine of 1 / n.
struct Alignment {
  double squared_products = 0, squared_norms = 0;

  void add(const Products& products) {
    for (int lane = 2; lane < kLanes; ++lane) {
      for (int other = 1; other < lane; ++other) {
        squared_products += products[lane][other] * products[lane][other];
        squared_norms += products[lane][lane] * products[other][other];
      }
    }
  }

  // All `count`, unless the draws clearly show fewer.
  [[nodiscard]] double freedom(double count) const {
    return squared_products > 0 ? std::min(count, 4 * squared_norms / squared_products) : count;
  }
};

class Tally {
 public:
  void add_round(const ref::Series& output, int64_t slices) {
    noise_.expected.resize(slices * output.width);
    noise_.variances.resize(slices * output.width);
    by_slice_.resize(slices);
    Products of_row{};
    for (int64_t slice = 0; slice < slices; ++slice) {
      const Products products = add_slice(output[slice], slice * output.width);
      by_slice_[slice].add(products);
      double squares = 0;
      for (int lane = 0; lane < kLanes; ++lane) squares += products[lane][lane];
      for (int lane = 0; lane < kLanes && squares > 0; ++lane)
        of_row[lane] += products[lane] / squares;
    }
    whole_.add(of_row);
    draws_ += kLanes - 1;
  }

  // Draws that waver go together by design, and their variance already allows for that.
  RowNoise finish(bool wavers) {
    const auto freedom = [&](const Alignment& alignment, size_t count) {
      return (wavers ? Alignment() : alignment).freedom(static_cast<double>(count));
    };
    const size_t width = noise_.expected.size() / by_slice_.size();
    for (size_t slice = 0; slice < by_slice_.size(); ++slice) {
      Strength strength;
      for (size_t at = slice * width; at < (slice + 1) * width; ++at)
        strength += {noise_.variances[at] /= draws_, noise_.expected[at] * noise_.expected[at]};
      noise_.slices.push_back({strength, freedom(by_slice_[slice], width)});
    }
    noise_.freedom = freedom(whole_, noise_.expected.size());
    return std::move(noise_);
  }

 private:
  Products add_slice(ref::ConstChannels values, size_t first) {
    Products products{};
    for (size_t at = 0; at < values.size(); ++at) {
      const Lanes distance = values[at] - values[at][0];
      noise_.expected[first + at] = values[at][0];
      noise_.variances[first + at] += ref::total(distance * distance);
      for (int lane = 1; lane < kLanes; ++lane) products[lane] += distance[lane] * distance;
    }
    return products;
  }

  RowNoise noise_;
  std::vector<Alignment> by_slice_;
  Alignment whole_;
  int draws_ = 0;
};

int rounds_for(const ref::Problem& problem) {
  const int64_t narrowest =
      std::min({problem.input_channels, problem.state_channels, problem.hidden_channels,
                problem.output_channels, problem.has_attention() ? 1 : INT64_MAX});
  return narrowest < (problem.quantization ? 64 : 16) ? 6 : 2;
}

}  // namespace

ref::PerTensor<RowNoise> draw_row(const ref::Model& model, const Planner& planner, int64_t row,
                                  ref::Tape& tape) {
  const std::vector<ref::Tensor> tensors = row_outputs(model.problem);
  ref::PerTensor<Tally> tallies;
  for (int round = 0; round < rounds_for(model.problem); ++round) {
    run_grid(model, planner.trial(row, round), tape, nullptr);
    for (const ref::Tensor tensor : tensors)
      tallies[tensor].add_round(tape.outputs[tensor], slices_of(model.tensors[tensor]));
  }
  ref::PerTensor<RowNoise> noises;
  for (const ref::Tensor tensor : tensors)
    noises[tensor] = tallies[tensor].finish(planner.may_waver());
  return noises;
}

}  // namespace benchrnn
