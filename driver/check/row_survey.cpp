#include "driver/check/row_survey.hpp"

#include <algorithm>

#include "driver/check/bounds.hpp"

namespace benchrnn {

using ref::kLanes;
using ref::Lanes;
using ref::Tensor;

SliceErrors measure_slice(const ref::Model& model, const ref::Block& block, Tensor tensor,
                          int64_t slice, ref::ConstChannels expected, ref::Channels actual) {
  gather_slice(model.tensors[tensor], slice, block, actual);
  SliceErrors errors;
  errors.signal = ref::sum_of_squares(expected);
  const Lanes mean_square =
      errors.signal / static_cast<double>(expected.size()) + std::numeric_limits<double>::min();
  const Lanes inverse = 1 / mean_square;
  for (size_t at = 0; at < expected.size(); ++at) {
    const Lanes error = actual[at] - expected[at];
    errors.squares += error * error;
    const Lanes scaled = 2 * error * error / (1 + expected[at] * expected[at] * inverse);
    for (int lane = 0; lane < kLanes; ++lane) {
      errors.worst[lane] = errors.worst[lane] > scaled[lane] ? errors.worst[lane] : scaled[lane];
    }
  }
  return errors;
}

std::vector<Tensor> row_outputs(const ref::Problem& problem) {
  std::vector<Tensor> tensors;
  std::ranges::copy_if(ref::kTensors, std::back_inserter(tensors),
                       [&](Tensor tensor) { return is_row_output(tensor, problem); });
  return tensors;
}

int64_t slices_of(const ref::View& view) { return view.lines() / view.dims[view.rank - 2]; }

int64_t independent_width(const ref::Model& model, Tensor tensor) {
  return std::min(model.tensors[tensor].width(), model.problem.hidden_channels);
}

RowSurvey::RowSurvey(const ref::Model& model)
    : model_(model), tensors_(row_outputs(model.problem)) {
  for (const Tensor tensor : tensors_) {
    entries_[tensor].resize(model.tensors[tensor].lines());
    probes_[tensor].resize(slices_of(model.tensors[tensor]));
  }
}

void RowSurvey::record(const ref::Block& block, const ref::Tape& tape) {
  for (const Tensor tensor : tensors_) {
    const ref::Series& output = tape.outputs[tensor];
    const ref::LaneArray actual(output.width);
    const auto slices = std::ssize(probes_[tensor]);
    for (int64_t slice = 0; slice < slices; ++slice) {
      const ref::Channels values = output[slice];
      const SliceErrors errors =
          measure_slice(model_, block, tensor, slice, values, actual.first(output.width));
      for (int at = 0; at < kLanes; ++at) {
        const ref::Lane& lane = block[at];
        if (lane.is_exact()) {
          entries_[tensor][lane.row * slices + slice] = {errors.squares[at], errors.signal[at],
                                                         errors.worst[at]};
        } else if (lane.draw != 0 && errors.signal[lane.exact_lane] != 0) {
          Probe& probe = probes_[tensor][slice];
          for (const Lanes& value : values) {
            probe.noise +=
                (value[at] - value[lane.exact_lane]) * (value[at] - value[lane.exact_lane]);
          }
          probe.signal += errors.signal[lane.exact_lane];
          ++probe.draws;
        }
      }
    }
  }
}

double RowSurvey::ratio_of_row(Tensor tensor, int64_t row) const {
  const auto width = static_cast<double>(model_.tensors[tensor].width());
  const std::vector<Probe>& probes = probes_[tensor];
  double ratio = 0, squares = 0;
  for (size_t slice = 0; slice < probes.size(); ++slice) {
    const Entry& entry = entries_[tensor][row * probes.size() + slice];
    const Probe& probe = probes[slice];
    if (entry.squares == 0) continue;
    // Too low an estimate costs only a trial, so it is the lower of the absolute and the relative.
    const double noise =
        std::min(probe.noise / probe.draws, probe.noise / probe.signal * entry.signal);
    const double variance = std::isfinite(noise) ? noise / width : 0;
    squares += entry.squares / variance;
    ratio = std::max(
        {ratio, ratio_of(std::sqrt(entry.worst), element_deviations(model_) * std::sqrt(variance)),
         norm_ratio(entry.squares / variance / width, width, element_deviations(model_))});
  }
  const double count = width * static_cast<double>(probes.size());
  return std::max(ratio, norm_ratio(squares / count, count, element_deviations(model_)));
}

void RowSurvey::look_for_doubt(Tensor tensor, Findings& findings) const {
  Loudness loudness;
  double draws = 0;
  for (const Probe& probe : probes_[tensor]) {
    loudness.add({probe.noise, probe.signal});
    draws += probe.draws;
  }
  const int64_t width = independent_width(model_, tensor);
  // Several draws may be of one row.
  const double count = draws * static_cast<double>(width) / (kLanes - 1);
  if (loudness.is_drowned(count)) findings.doubt_because(drowned_reason(tensor));
  if (!is_gradient(tensor) && loudness.has_lost_track(count, width)) findings.has_lost_track = true;
}

std::vector<int64_t> RowSurvey::suspects(Findings& findings) const {
  std::vector<std::pair<double, int64_t>> ranked;
  for (int64_t row = 0; row < model_.problem.batch; ++row) {
    double ratio = 0;
    for (const Tensor tensor : tensors_) ratio = std::max(ratio, ratio_of_row(tensor, row));
    if (ratio > 1) {
      ranked.emplace_back(-ratio, row);
    } else {
      findings.note_ratio(ratio);
    }
  }
  for (const Tensor tensor : tensors_) look_for_doubt(tensor, findings);
  std::ranges::sort(ranked);
  std::vector<int64_t> rows(ranked.size());
  std::ranges::transform(ranked, rows.begin(), [](const auto& entry) { return entry.second; });
  return rows;
}

}  // namespace benchrnn
