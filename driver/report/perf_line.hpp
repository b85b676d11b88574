// --perf-template, as benchdnn prints it.
#pragma once

#include <string>
#include <string_view>

#include "driver/model/result.hpp"

namespace benchrnn {

// Throws a UsageError that lists the fields.
void check_perf_template(std::string_view text);

// The two lines that come before the first time.
std::string perf_header(std::string_view perf_template);
std::string perf_line(const Result& result);

}  // namespace benchrnn
