// The plain text of results. Each line ends in a newline.
#pragma once

#include <string>

#include "driver/options/run_options.hpp"
#include "driver/report/summary.hpp"

namespace benchrnn {

// benchdnn's: N:STATUS (reason) (errors:E total:T) (N ms) __REPRO: ...
std::string case_line(const Result& result, bool in_colour = false);
// What is wrong with each tensor, and the case's note.
std::string detail_lines(const Result& result);
// The median and its interval, which benchdnn's perf line has no place for.
std::string time_line(const Result& result);
std::string ratio_line(int64_t index, const Estimate& ratio, std::string_view subject);
std::string ratio_summary(const Summary& summary);
std::string summary_lines(const Summary& summary, const RunSettings& settings, bool in_colour,
                          double seconds);

}  // namespace benchrnn
