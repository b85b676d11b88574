#include "driver/check/rows.hpp"

#include <algorithm>

#include "ref/units.hpp"

namespace benchrnn {
namespace {

using ref::Tensor;

// A slice is a step of a sequence, or a stacked layer of a state.
int64_t slices_of(const ref::View& view) { return view.lines() / view.dims[view.rank - 2]; }

// Of the row's largest slice, in real units.
double size_in(const ref::Model& model, Tensor tensor, int64_t row) {
  const ref::View& view = model.tensors[tensor];
  if (!view) return 0;
  if (holds_levels(model, tensor)) return 1;
  std::vector<double> values(view.width());
  double size = 0;
  const int64_t slices = view.rank == 3 ? model.problem.length(row) : slices_of(view);
  for (int64_t slice = 0; slice < slices; ++slice) {
    view.read(slice * model.problem.batch + row, 0, values);
    size = std::max(size, typical_size(values));
  }
  return size;
}

// A gradient that gathers many channels into a few is larger than any of them.
double gain_of(const ref::Problem& problem, Tensor tensor) {
  const auto gathered = static_cast<double>(problem.output_channels) /
                        static_cast<double>(dims_of(tensor, problem)[axes_of(tensor).size() - 1]);
  return is_gradient(tensor) ? std::sqrt(std::max(gathered, 1.0)) : 1;
}

}  // namespace

Inflow inflow_of(const ref::Model& model, int64_t row) {
  const ref::Problem& problem = model.problem;
  Inflow inflow{typical_size(model.weights(problem.stacked_layers() - 1).bias)};
  for (const Tensor source : {Tensor::src_layer, Tensor::src_iter, Tensor::src_iter_c})
    inflow.forward = std::max(inflow.forward, size_in(model, source, row));
  if (!problem.has_relu()) inflow.forward = std::min(inflow.forward, 1.0);
  for (const Tensor result : {Tensor::dst_layer, Tensor::dst_iter, Tensor::dst_iter_c})
    inflow.backward = std::max(inflow.backward, size_in(model, diff(result), row));
  return inflow;
}

RowComparison::RowComparison(const NoiseModel& noise, const BoundVisitor& visit_bound)
    : noise_(noise), tensors_(row_outputs(model_.problem)) {
  slice_.describe = [this](size_t channel) { return describe(channel); };
  if (visit_bound)
    slice_.visit_bound = [this, visit_bound](const Offender& it) { visit_bound(tensor_, it); };
}

Findings RowComparison::quick(const ref::Tape& tape, int lane, int64_t row,
                              const std::vector<bool>& ties) {
  comparisons_.clear();
  row_ = row;
  ties_ = ties;
  return compare(tape, lane, false);
}

Findings RowComparison::with_runs(const ref::Tape& tape, int64_t row,
                                  const Divergence& divergence) {
  if (comparisons_.empty()) inflow_ = inflow_of(model_, row);
  row_ = row;
  divergence_ = divergence;
  return compare(tape, 0, true);
}

Findings RowComparison::compare(const ref::Tape& tape, int lane, bool has_runs) {
  comparisons_.resize(tensors_.size(), {noise_.deviations(), noise_.resolution()});
  distance_ = 0;
  Findings findings;
  for (size_t at = 0; at < tensors_.size(); ++at) {
    tensor_ = tensors_[at];
    if (has_runs) comparisons_[at].start_round();
    compare_tensor(tape.outputs[tensor_], lane, has_runs, comparisons_[at]);
    findings.mismatches[tensor_] = comparisons_[at].mismatch();
  }
  return findings;
}

void RowComparison::compare_tensor(const ref::Series& output, int lane, bool has_runs,
                                   Comparison& comparison) {
  const ref::View& view = model_.tensors[tensor_];
  got_.resize(output.width);
  slice_.resize(output.width);
  floor_ = noise_.floor_of(tensor_);
  levels_ = {};
  double inflow = gain_of(model_.problem, tensor_) *
                  (is_gradient(tensor_) ? inflow_.backward : inflow_.forward);
  if (model_.problem.quantization) {
    const ref::Units units = level_units(model_.problem, tensor_);
    const bool is_sum =
        tensor_ == Tensor::dst_layer && model_.problem.direction == ref::Direction::sum;
    levels_ = holds_levels(model_, tensor_) ? Levels{1, 0} : Levels{1 / units.scale, units.shift};
    if (tensor_ != Tensor::dst_iter_c) levels_.slack = (is_sum ? 1 : 0.5) * levels_.step;
    floor_.absolute = (floor_.absolute + floor_.relative) * std::pow(levels_.step * units.scale, 2);
    inflow *= levels_.step * units.scale;
  }
  const bool tests_bias = format_of(view.type).bytes == 2;
  Scores whole;
  double recent = 0;
  for (index_ = 0; index_ < slices_of(view); ++index_) {
    read_slice(output[index_], lane);
    // A narrow slice may be small by chance, so those before it count too.
    recent = std::max(slice_.signal,
                      recent * (1 - std::min(1.0, static_cast<double>(output.width) / 16)));
    slice_.signal = std::max(recent, NoiseModel::least_signal(inflow));
    Scores scores = has_runs ? comparison.add_runs(output[index_], slice_) : Scores();
    scores += comparison.test_elements(slice_);
    if (tests_bias) scores.outward[0] = slice_.outward_error();
    comparison.test_rms(scores, scores.count);
    whole += scores;
  }
  comparison.test_rms(whole, whole.count);
  if (tests_bias) comparison.test_bias(whole);
  distance_ += whole.squares[0];
}

void RowComparison::read_slice(ref::ConstChannels computed, int lane) {
  model_.tensors[tensor_].read(index_ * model_.problem.batch + row_, 0, got_);
  std::vector<double>& expected = slice_.expected;
  for (size_t at = 0; at < computed.size(); ++at) expected[at] = computed[at][lane];
  const double typical = slice_.signal = typical_size(expected);
  const double relative = floor_.relative / 2;
  double shared = relative * typical * typical + floor_.absolute + variance_of_divergence();
  // A tie that goes the other way moves later states by about a tenth of a level.
  if (!ties_.empty() && (tensor_ != Tensor::dst_layer || ties_[index_]))
    shared += std::pow(levels_.step / 10, 2);
  for (size_t at = 0; at < computed.size(); ++at) {
    slice_.error[at] = got_[at] - expected[at];
    slice_.variance[at] = relative * expected[at] * expected[at] + shared;
  }
  if (levels_.slack == 0) return;
  // The error is what rounding the expected value cannot explain, and the distance from a level.
  for (size_t at = 0; at < computed.size(); ++at) {
    const double level = got_[at] / levels_.step + levels_.of_zero;
    slice_.error[at] = std::max(std::abs(slice_.error[at]) - levels_.slack, 0.0) +
                       std::abs(level - ref::nearest_integer(level)) * levels_.step;
  }
}

int64_t RowComparison::position(bool is_reversed) const {
  const int64_t length = model_.problem.length(row_);
  return is_reversed && index_ < length ? length - 1 - index_ : index_;
}

double RowComparison::variance_of_divergence() const {
  if (is_gradient(tensor_)) return divergence_.of_gradient();
  const ref::Problem& problem = model_.problem;
  if (tensor_ != Tensor::dst_layer) return divergence_.of_result(problem.steps);
  const bool is_reversed = problem.direction == ref::Direction::right_to_left;
  return divergence_.of_result(
      std::max(position(is_reversed), position(is_reversed || problem.directions() == 2)));
}

Offender RowComparison::describe(size_t channel) const {
  const ref::Problem& problem = model_.problem;
  const ref::View& view = model_.tensors[tensor_];
  const auto at = static_cast<int64_t>(channel);
  const bool is_second_half = tensor_ == Tensor::dst_layer && at >= problem.output_channels;
  const bool is_reversed = problem.direction == ref::Direction::right_to_left || is_second_half;
  return {.index = view.index_of(index_ * problem.batch + row_, at),
          .expected = slice_.expected[channel],
          .got = got_[channel],
          .allowed = levels_.slack,
          .steps_before = position(is_reversed != is_gradient(tensor_))};
}

}  // namespace benchrnn
