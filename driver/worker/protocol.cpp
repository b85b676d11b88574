#include "driver/worker/protocol.hpp"

#include "driver/report/json_fields.hpp"

namespace benchrnn {

void fields(Request& it, auto&& field) {
  field("cases", it.cases);
  field("threads", it.threads);
  field("only_describe", it.only_describe);
  field("against", it.against);
  field("risk", it.risk);
}

std::string write_request(const Request& request) { return line_of(encode(request)); }

Request read_request(std::string_view line) { return parsing(line, decode<Request>); }

std::string write_results(const std::vector<Result>& results) { return line_of(encode(results)); }

std::vector<Result> read_results(std::string_view line) {
  return parsing(line, decode<std::vector<Result>>);
}

}  // namespace benchrnn
