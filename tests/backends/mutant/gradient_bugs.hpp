// Bugs in how a gradient is summed.
#pragma once

#include <string_view>

#include "site.hpp"

namespace test_backend::gradient_bugs {

// Drops what the gradient held, in one slice of each of `axes`, or everywhere if there are none.
Plant overwrite(std::string_view axes);

// Adds what the tensor held before the run, likewise.
Plant accumulate(std::string_view axes);

// The target misses what flows back from the outputs of one step ("t"), of one row ("n"), or of one
// step of one row ("tn"). The other gradients are correct.
Plant drop_share(std::string_view axes);

}  // namespace test_backend::gradient_bugs
