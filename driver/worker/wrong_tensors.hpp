#pragma once

#include "driver/check/findings.hpp"
#include "driver/data/layout.hpp"
#include "driver/model/result.hpp"

namespace benchrnn {

// The failures among the findings, as a result holds them.
std::vector<WrongTensor> wrong_tensors(const Findings& findings, const Views& views);

}  // namespace benchrnn
