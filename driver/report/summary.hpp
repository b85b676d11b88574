// The counts of a run, kept as results come. It stays small however many there are.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "driver/model/result.hpp"
#include "driver/timing/statistics.hpp"

namespace benchrnn {

struct Summary {
  static constexpr size_t kResultsKept = 10;

  std::array<int64_t, kStatusNames.size()> by_status{};
  std::map<std::string, int64_t> skips, implementations, known_failures;
  std::vector<Result> first_failures;
  int64_t unexpected_passes = 0;
  std::vector<FailureGroup> failure_groups;

  int64_t timed = 0, unsettled = 0, busy = 0, unchecked = 0;
  double total_min_ms = 0, total_mean_ms = 0;
  std::array<int64_t, 4> by_change{};
  double log_ratio_sum = 0;
  double max_slowdown_percent = 0;
  int64_t too_slow = 0;

  bool is_interrupted = false;
  std::string incomplete_because;  // such as a missing shard; it fails the run

  void add(const Result& result);
  void add_ratio(const Estimate& ratio);

  [[nodiscard]] int64_t count(Status status) const {
    return by_status[static_cast<size_t>(status)];
  }
  [[nodiscard]] int64_t tests() const;
  [[nodiscard]] int64_t failures() const;
  [[nodiscard]] int64_t compared() const;
  // Whether every case was skipped or mistrusted.
  [[nodiscard]] bool has_checked_nothing() const;
  [[nodiscard]] bool is_success() const {
    return failures() == 0 && too_slow == 0 && incomplete_because.empty();
  }
};

// The start of the note of a case that a known failure matches, and that passed.
inline constexpr std::string_view kUnexpectedPass = "passes, though listed as a known failure: ";

}  // namespace benchrnn
