#pragma once

#include <stdexcept>

namespace benchrnn {

// A mistake in what the user gave, or a report that cannot be written: the exit status is 2.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace benchrnn
