// --data and --dump: folders of .npy files named after the tensors.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "driver/data/initial_gradient.hpp"
#include "driver/model/case.hpp"
#include "ref/model.hpp"

namespace benchrnn {

// Throws a UsageError unless the --data files suit the case and the --dump folder can take it.
// Returns the names of the files that it uses.
std::vector<std::string> check_folders(const Case& c);

// Replaces those of the problem's int8 scales that --data gives.
void read_user_scales(const Case& c, ref::Problem& problem);

// Fills the view from the tensor's file, rounded to the view's type, and returns the values' rms.
// Returns nothing if there is no folder or no such file.
std::optional<double> read_user_tensor(const std::string& folder, const ref::Problem& problem,
                                       ref::Tensor tensor, const ref::View& view);

// Writes NAME.npy for each input, and the int8 scales.
void dump_inputs(const std::string& folder, const ref::Problem& problem,
                 const ref::PerTensor<ref::View>& views);

// Writes NAME.expected.npy, NAME.actual.npy and, for a gradient that is added to, NAME.initial.npy.
void dump_outputs(const std::string& folder, const ref::Model& model,
                  const InitialGradients& initial);

}  // namespace benchrnn
