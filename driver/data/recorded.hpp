// Outputs that were computed elsewhere: the NAME.actual.npy files of a --data folder.
#pragma once

#include <string>
#include <vector>

#include "driver/arrays/data_set.hpp"
#include "driver/model/case.hpp"

namespace benchrnn {

// Throws a UsageError unless the case's options suit --backend=recorded.
void check_recorded_options(const Case& c);

// Throws a UsageError unless the data has every input and output of the case, and no other output.
// Returns the names of the outputs' files.
std::vector<std::string> check_recorded(const Case& c, const DataSet& data);

// Of NAME.actual.npy. Throws a UsageError if there is none.
const ArrayFile& recorded_file(const DataSet& data, ref::Tensor tensor);

// Whether diff_bias was recorded from a library with two biases, and so has twice the gates.
bool has_both_bias_gradients(const DataSet& data, int64_t gates);

// Whether the output's values are all exact in the type.
bool is_recorded_in(const DataSet& data, ref::Tensor tensor, ref::Type type);

// Writes the output into the view, less its NAME.initial.npy if there is one. With `adds`, it is
// added to what the view holds.
void read_recorded(const DataSet& data, ref::Tensor tensor, const ref::View& view, bool adds);

}  // namespace benchrnn
