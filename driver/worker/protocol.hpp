// The messages between the supervisor and a worker, one line of JSON each. Readers throw
// std::invalid_argument.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "driver/model/result.hpp"

namespace benchrnn {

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
