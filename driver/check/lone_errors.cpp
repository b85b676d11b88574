#include "driver/check/lone_errors.hpp"

#include <cmath>
#include <functional>

namespace benchrnn {
namespace {

constexpr int64_t kFewestNeighbours = 16;

// Takes an element's place in the row, and the error that it is allowed.
using Judge = std::function<void(size_t at, double allowed)>;

// Ties move a state by more than a level only together with many others.
void judge_beside_ties(double level, std::span<const double> expected,
                       std::span<const double> actual, const Judge& judge) {
  std::vector<size_t> wrong;
  for (size_t at = 0; at < expected.size() && wrong.size() < 2; ++at) {
    if (!(std::abs(actual[at] - expected[at]) < level / 2)) wrong.push_back(at);
  }
  if (wrong.size() == 1) judge(wrong[0], 1.01 * level);
}

// A ReLU that has gone the other way moves a whole slice, unless the draws show it moving single
// channels.
void judge_beside_kinks(double roundoff, const RowNoise& noise, std::span<const double> actual,
                        size_t first, size_t width, const Judge& judge) {
  const auto error = [&](size_t at) { return std::abs(actual[at] - noise.expected[at]); };
  size_t worst = first;
  double squares = 0;
  for (size_t at = first; at < first + width; ++at) {
    if (error(at) > error(worst)) worst = at;
    squares += error(at) * error(at);
  }
  const auto [variance, signal] = noise.slices[first / width].strength;
  if (!(noise.variances[worst] <= variance / 4)) return;
  const auto count = static_cast<double>(width);
  const double others = std::sqrt(std::max(squares - error(worst) * error(worst), 0.0) / count);
  const double size = std::sqrt(signal / count) + std::abs(noise.expected[worst]);
  judge(worst, std::max(24 * others, 32 * roundoff * size));
}

}  // namespace

double level_of(const ref::Model& model, ref::Tensor tensor) {
  const auto& grid = model.problem.quantization;
  if (!grid || tensor == ref::Tensor::dst_iter_c) return 0;
  return format_of(model.tensors[tensor].type).is_integer() ? 1 : 1.0 / grid->scale;
}

void find_lone_errors(const ref::Model& model, ref::Tensor tensor, int64_t row,
                      const RowNoise& noise, std::span<const double> actual, Mismatch& mismatch) {
  const ref::View& view = model.tensors[tensor];
  const int64_t width = view.width();
  if (width < kFewestNeighbours) return;
  const Judge judge = [&](size_t at, double allowed) {
    const auto place = static_cast<int64_t>(at);
    const Offender element{view.index_of(place / width * model.problem.batch + row, place % width),
                           noise.expected[at], actual[at], allowed};
    if (element.excess() > 1) mismatch.add(element);
  };
  if (const double level = level_of(model, tensor); level > 0) {
    judge_beside_ties(level, noise.expected, actual, judge);
  } else if (model.problem.has_relu() && model.is_low_precision() && is_gradient(tensor)) {
    for (size_t first = 0; first < actual.size(); first += width)
      judge_beside_kinks(model.storage().roundoff(), noise, actual, first, width, judge);
  }
}

}  // namespace benchrnn
