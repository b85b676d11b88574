#include <fmt/ranges.h>

#include <algorithm>
#include <deque>

#include "driver/model/usage_error.hpp"
#include "driver/report/lines.hpp"
#include "driver/report/output_file.hpp"
#include "driver/report/stored_run.hpp"
#include "driver/run/stored_commands.hpp"

namespace benchrnn {
namespace {

std::string differences(const RunHeader& old, const RunHeader& fresh) {
  std::string text;
  const auto note = [&](std::string_view what, const auto& before, const auto& after) {
    if (before != after)
      text += fmt::format("warning: the {} differ: {} and {}\n", what, before, after);
  };
  note("hosts", old.host, fresh.host);
  note("processors", old.processor, fresh.processor);
  note("threads", old.threads, fresh.threads);
  return text + fmt::format("old: {}\nnew: {}\n", fmt::join(old.libraries, "; "),
                            fmt::join(fresh.libraries, "; "));
}

struct Matching {
  std::vector<std::pair<const Result*, const Result*>> pairs;  // old and new
  std::string notes;                                           // on the others
};

Matching match_problems(const StoredRun& old, const StoredRun& fresh) {
  std::map<std::string, std::deque<const Result*>> unmatched;
  for (const auto& [index, result] : old.results) {
    if (result.is_timed()) unmatched[result.problem].push_back(&result);
  }
  Matching matching;
  auto& [pairs, notes] = matching;
  for (const auto& [index, result] : fresh.results) {
    if (!result.is_timed()) continue;
    std::deque<const Result*>& earlier = unmatched[result.problem];
    if (earlier.empty()) {
      notes += fmt::format("timed only in the new run: {}\n", result.problem);
      continue;
    }
    pairs.emplace_back(earlier.front(), &result);
    earlier.pop_front();
  }
  for (const auto& [problem, left] : unmatched) {
    if (!left.empty()) notes += fmt::format("timed only in the old run: {}\n", problem);
  }
  return matching;
}

}  // namespace

int compare_runs(const RunSettings& settings) {
  const StoredRun old = read_stored_run(settings.stored_runs[0]);
  const StoredRun fresh = read_stored_run(settings.stored_runs[1]);
  const auto [pairs, notes] = match_problems(old, fresh);
  std::string faults = fresh.is_finished ? "" : "incomplete: the new run did not finish\n";
  for (const auto& [index, result] : fresh.results) {
    if (is_failure(result.status)) faults += case_line(result);
  }
  if (pairs.empty() && faults.empty())
    throw UsageError("the runs have no timed problem in common; make both with --mode=P");

  OutputFile output;
  output.write(differences(old.header, fresh.header) + notes);
  Summary summary;
  summary.max_slowdown_percent = settings.max_slowdown_percent;
  for (const auto& [before, after] : pairs) {
    Estimate ratio =
        estimate_unpaired_ratio(after->measured.time.samples, before->measured.time.samples,
                                risk_per_problem(std::ssize(pairs)));
    ratio.busy = before->measured.time.busy || after->measured.time.busy;
    summary.add_ratio(ratio);
    output.write(ratio_line(after->index, ratio, after->problem));
  }
  output.write(faults + ratio_summary(summary));
  output.flush();
  return summary.is_success() && faults.empty() ? 0 : 1;
}

}  // namespace benchrnn
