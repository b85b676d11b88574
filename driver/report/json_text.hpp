// The records as JSON, for stored runs and for the messages between supervisor and workers.
// Readers throw std::invalid_argument.
#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "driver/report/result.hpp"

namespace benchrnn {

bool is_utf8(std::string_view text);

// The last record of a run that was not interrupted.
struct RunEnd {
  int64_t cases = 0;
};

using StoredRecord = std::variant<RunHeader, Result, FailureGroup, RunEnd>;
std::string write_record(const StoredRecord& record);
StoredRecord read_record(std::string_view line);

struct Request {
  std::vector<std::vector<std::string>> cases;  // each as its repro words
  int threads = 0;
  // Then a result's reason describes the backend, or says why it failed.
  bool only_describe = false;
  std::string against;
  double risk = 0;

  bool operator==(const Request&) const = default;
};

std::string write_request(const Request& request);
Request read_request(std::string_view line);
std::string write_results(const std::vector<Result>& results);
std::vector<Result> read_results(std::string_view line);

}  // namespace benchrnn
