// The lines of a stored run. The reader throws std::invalid_argument.
#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "driver/model/result.hpp"

namespace benchrnn {

// The last record of a run that was not interrupted.
struct RunEnd {
  int64_t cases = 0;
};

using StoredRecord = std::variant<RunHeader, Result, FailureGroup, RunEnd>;
std::string write_record(const StoredRecord& record);
StoredRecord read_record(std::string_view line);

}  // namespace benchrnn
