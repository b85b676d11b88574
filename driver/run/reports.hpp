#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "driver/report/report_lock.hpp"
#include "driver/report/reporter.hpp"

namespace benchrnn {

// Every report that a run has asked for, and its summary.
class Reports {
 public:
  // `inputs` are the files that the run reads, which no report may replace.
  Reports(const RunSettings& settings, const RunHeader& header, std::vector<std::string> inputs,
          size_t kept_json_bytes = 0);

  void add(const Result& result);
  void pause(double share_done);
  // Returns the exit status.
  int finish();

  Summary summary;

 private:
  std::deque<ReportLock> locks_;  // they outlive the reporters
  std::vector<std::unique_ptr<Reporter>> reporters_;
  bool must_compare_, must_check_;
};

}  // namespace benchrnn
