// A new report format is one file that implements this.
#pragma once

#include <memory>

#include "driver/options/run_options.hpp"
#include "driver/report/summary.hpp"

namespace benchrnn {

// Each call throws a UsageError if the report cannot be written.
class Reporter {
 public:
  virtual ~Reporter() = default;
  // Results come in case order.
  virtual void report(const Result& result) = 0;
  // The run is about to wait. `share_done` is by estimated cost.
  virtual void pause(double /*share_done*/) {}
  virtual void finish(const Summary& summary) = 0;
};

// A result with no source case was stored earlier, and is printed only if it is a failure.
std::unique_ptr<Reporter> make_text_reporter(const RunSettings& settings);

// With `kept_bytes`, the file's first so many bytes stay, and stored results are not written again.
std::unique_ptr<Reporter> make_json_reporter(const std::string& path, const RunHeader& header,
                                             size_t kept_bytes);

std::unique_ptr<Reporter> make_junit_reporter(const std::string& path, const RunHeader& header);

}  // namespace benchrnn
