#include "driver/report/stored_run.hpp"

#include <fmt/format.h>

#include <cstring>
#include <fstream>

#include "driver/model/usage_error.hpp"
#include "driver/options/batch_words.hpp"
#include "driver/options/repro.hpp"
#include "driver/report/json_text.hpp"
#include "driver/report/summary.hpp"

namespace benchrnn {
namespace {

// A report of revision 0 lacks these fields, so they are read from its messages and repro lines.
void upgrade(Result& result) {
  result.lacks_memory = result.status == Status::skipped && result.reason.starts_with(kNoMemory);
  result.is_fixed = result.note.starts_with(kUnexpectedPass);
  if (!result.is_timed()) return;
  std::vector<std::string> words;
  for (BatchWords line(result.repro); const auto word = line.next();) words.push_back(*word);
  try {
    if (!words.empty()) result.problem = problem_line(case_from_words(words));
  } catch (const UsageError& error) {
    throw std::invalid_argument(error.what());
  }
}

void take(StoredRecord record, bool is_first, size_t end, StoredRun& run) {
  if (std::holds_alternative<RunHeader>(record) != is_first) {
    throw std::invalid_argument("a report has one header, on its first line");
  }
  run.is_finished = std::holds_alternative<RunEnd>(record);
  if (const auto* header = std::get_if<RunHeader>(&record)) {
    run.header = *header;
    run.bytes = end;
  } else if (const auto* group = std::get_if<FailureGroup>(&record)) {
    run.groups.push_back(*group);
  } else if (auto* result = std::get_if<Result>(&record)) {
    const int64_t index = result->index;
    if (index < 0 || index >= run.header.cases || run.results.contains(index)) {
      throw std::invalid_argument(fmt::format("case {} does not belong here", index));
    }
    if (result->is_timed() && result->measured.time.samples.empty()) {
      throw std::invalid_argument("a time lacks its samples");
    }
    if (run.header.revision == 0) upgrade(*result);
    run.results.emplace(index, std::move(*result));
    run.bytes = end;
  }
}

}  // namespace

StoredRun read_stored_run(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw UsageError(fmt::format("cannot read {}: {}", path, std::strerror(errno)));
  StoredRun run;
  size_t end = 0;
  int64_t number = 0;
  for (std::string line; std::getline(file, line);) {
    ++number;
    end += line.size() + 1;
    if (line.find_first_not_of(" \t\r") == std::string::npos) continue;
    const size_t whole = run.bytes;
    try {
      take(read_record(line), whole == 0, end - 1, run);
    } catch (const std::logic_error& error) {
      if (file.eof() && whole > 0) break;
      throw UsageError(
          fmt::format("{}:{}: not a record that --json writes ({})", path, number, error.what()));
    }
  }
  if (run.bytes == 0) throw UsageError(path + " is empty; expected what --json writes");
  return run;
}

}  // namespace benchrnn
