// The first look at the outputs that belong to batch rows. It keeps a few sums for each slice of
// each row, and then sorts out the rows that lie well within the noise of the probed ones.
#pragma once

#include <vector>

#include "driver/check/findings.hpp"
#include "ref/grid.hpp"

namespace benchrnn {

// One slice's error in each lane.
struct SliceErrors {
  ref::Lanes squares{}, signal{};  // summed squares of the errors, and of the expected values
  ref::Lanes worst{};              // the largest squared error over its variance_share
};

// `actual` is scratch, of the slice's width.
SliceErrors measure_slice(const ref::Model& model, const ref::Block& block, ref::Tensor tensor,
                          int64_t slice, ref::ConstChannels expected, ref::Channels actual);

std::vector<ref::Tensor> row_outputs(const ref::Problem& problem);
int64_t slices_of(const ref::View& view);
// All of a slice may come from one hidden channel.
int64_t independent_width(const ref::Model& model, ref::Tensor tensor);

class RowSurvey {
 public:
  explicit RowSurvey(const ref::Model& model);

  // May be called on several threads at once, for different rows.
  void record(const ref::Block& block, const ref::Tape& tape);

  // The rows that need a trial, worst first. The others are accounted for in `findings`.
  [[nodiscard]] std::vector<int64_t> suspects(Findings& findings) const;

 private:
  struct Entry {
    double squares = 0, signal = 0, worst = 0;
  };
  struct Probe {
    double noise = 0, signal = 0, draws = 0;
  };

  [[nodiscard]] double ratio_of_row(ref::Tensor tensor, int64_t row) const;
  void look_for_doubt(ref::Tensor tensor, Findings& findings) const;

  const ref::Model& model_;
  std::vector<ref::Tensor> tensors_;
  ref::PerTensor<std::vector<Entry>> entries_;  // by row, then slice
  ref::PerTensor<std::vector<Probe>> probes_;   // by slice
};

}  // namespace benchrnn
