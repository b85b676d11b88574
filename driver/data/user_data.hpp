// The inputs that are not generated: a model's, and those of --data, a folder of .npy files named
// after the tensors.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "driver/arrays/array_file.hpp"
#include "driver/model/case.hpp"
#include "ref/tensor.hpp"

namespace benchrnn {

// An array that says what int8 levels mean: one value, or one for each of so many channels.
struct Scales {
  std::string_view name;
  std::span<float> values;
  std::vector<float>* list = nullptr;  // that holds the values, if there may be several
  int64_t channels = 1;
};
std::vector<Scales> scales_of(ref::Problem& problem);

// Throws a UsageError unless the file could hold the view's values.
void check_shape(const ArrayFile& file, ref::Tensor tensor, const ref::View& view);

// Throws a UsageError unless the model and the --data files suit the case and the --dump folder can
// take it. Returns the names of the files that it uses.
std::vector<std::string> check_folders(const Case& c);

// Replaces the problem's lengths and int8 scales with those that --data or the model gives.
void read_user_problem(const Case& c, ref::Problem& problem);

// Fills the view from the tensor's file, or else from the model, rounded to the view's type.
// Returns the values' rms, or nothing if neither has the tensor.
std::optional<double> read_user_tensor(const Case& c, const ref::Problem& problem,
                                       ref::Tensor tensor, const ref::View& view);

}  // namespace benchrnn
