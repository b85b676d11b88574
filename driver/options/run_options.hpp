// The options of a whole run, which apply wherever they stand.
#pragma once

#include <string>
#include <vector>

#include "driver/options/field.hpp"

namespace benchrnn {

struct Shard {
  int64_t number = 1, count = 1;
};

struct RunSettings {
  int64_t jobs = 1;
  double timeout_seconds = 0;  // 0: by the problem's size
  Shard shard;
  std::string json_path, junit_path, known_failures_path;
  bool resume = false, fail_on_skip = false, fail_on_mistrust = false, fail_on_fixed = false,
       fail_fast = false, shrink = false;
  std::string against;
  double max_slowdown_percent = 2;
  bool merge = false, compare = false, help = false, version = false;
  std::vector<std::string> stored_runs;  // what --merge or --compare reads
  bool lists_failures = true, lists_implementations = true, lists_implementations_as_csv = false;
};

struct RunOption {
  std::string_view name;
  Field<RunSettings> field;  // no `values`: a switch, which needs no value
  std::string_view help;
};

const std::vector<RunOption>& run_options();
// Null if there is none.
const RunOption* find_run_option(std::string_view name);

}  // namespace benchrnn
