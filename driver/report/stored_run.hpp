// Reading what --json wrote.
#pragma once

#include <map>
#include <string>

#include "driver/model/result.hpp"

namespace benchrnn {

struct StoredRun {
  RunHeader header;
  std::map<int64_t, Result> results;
  std::vector<FailureGroup> groups;
  bool is_finished = false;
  size_t bytes = 0;  // up to the last whole case, without its newline
};

// A last line that was cut short is left out. Throws a UsageError for any other damage.
StoredRun read_stored_run(const std::string& path);

}  // namespace benchrnn
