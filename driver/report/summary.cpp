#include "driver/report/summary.hpp"

#include <cmath>
#include <numeric>

namespace benchrnn {

void Summary::add(const Result& result) {
  ++by_status[static_cast<size_t>(result.status)];
  if (result.status == Status::skipped) {
    ++skips[result.lacks_memory ? std::string(kNoMemory) : result.reason];
  } else if (!result.measured.implementation.empty()) {
    ++implementations[result.measured.implementation];
  }
  if (result.status == Status::known_failure) ++known_failures[result.reason];
  if (is_failure(result.status) && first_failures.size() < kResultsKept) {
    first_failures.push_back(result);
  }
  if (result.is_fixed && !is_failure(result.status)) ++unexpected_passes;
  if (result.is_timed()) {
    ++timed;
    unsettled += result.measured.time.settled ? 0 : 1;
    unchecked += result.status == Status::executed ? 1 : 0;
    busy += result.measured.time.busy ? 1 : 0;
    total_min_ms += result.measured.time.min;
    total_mean_ms += result.measured.time.mean;
  }
  if (result.is_compared()) add_ratio(result.ratio);
}

void Summary::add_ratio(const Estimate& ratio) {
  const Change change = judge_ratio(ratio);
  ++by_change[static_cast<size_t>(change)];
  log_ratio_sum += std::log(ratio.median);
  if (change == Change::slower && ratio.median > 1 + max_slowdown_percent / 100) ++too_slow;
}

int64_t Summary::tests() const { return std::reduce(by_status.begin(), by_status.end()); }

int64_t Summary::failures() const {
  return count(Status::failed) + count(Status::unimplemented) + count(Status::invalid_arguments);
}

bool Summary::has_checked_nothing() const {
  return count(Status::skipped) + count(Status::mistrusted) == tests();
}

int64_t Summary::compared() const { return std::reduce(by_change.begin(), by_change.end()); }

}  // namespace benchrnn
