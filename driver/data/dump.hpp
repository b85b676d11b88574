// --dump: a case as a folder of .npy files, which --data reads back.
#pragma once

#include <string>
#include <vector>

#include "driver/arrays/data_set.hpp"
#include "driver/data/initial_gradient.hpp"
#include "ref/model.hpp"

namespace benchrnn {

// Creates the folder. Throws a UsageError if it cannot take a dump.
void check_dump_folder(const std::string& folder);

// Writes NAME.npy for each input, the lengths and the int8 scales.
void dump_inputs(const std::string& folder, const ref::Problem& problem,
                 const ref::PerTensor<ref::View>& views);

// Writes NAME.expected.npy, NAME.actual.npy, NAME.bound.npy and, for a gradient that is added to,
// NAME.initial.npy. The bounds are in row-major order.
void dump_outputs(const std::string& folder, const ref::Model& model,
                  const InitialGradients& initial,
                  const ref::PerTensor<std::vector<double>>& bounds);

// Whether one of the data's recorded outputs is as --dump wrote it, and so has had its verdict.
bool is_as_dumped(const DataSet& data, const ArrayFile& file);

}  // namespace benchrnn
