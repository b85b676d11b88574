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

// The repro line without the options that say how, and on what, the problem was timed.
std::string problem_of(const Result& result) {
  const Names ignored{"--mode",
                      "--max-ms-per-prb=",
                      "--fix-times-per-prb=",
                      "--backend=",
                      "--seed=",
                      "--pick-impl=",
                      "--rerun=",
                      "--rnn"};
  Names words = split(result.repro, ' ');
  std::erase_if(words, [&](std::string_view word) {
    if (word.starts_with('\'')) word.remove_prefix(1);
    return std::ranges::any_of(ignored,
                               [&](std::string_view start) { return word.starts_with(start); });
  });
  return join(words, " ");
}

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
    if (result.is_timed()) unmatched[problem_of(result)].push_back(&result);
  }
  Matching matching;
  auto& [pairs, notes] = matching;
  for (const auto& [index, result] : fresh.results) {
    if (!result.is_timed()) continue;
    std::deque<const Result*>& earlier = unmatched[problem_of(result)];
    if (earlier.empty()) {
      notes += fmt::format("timed only in the new run: {}\n", problem_of(result));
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
    const Estimate ratio =
        estimate_unpaired_ratio(after->measured.time.samples, before->measured.time.samples,
                                risk_per_problem(std::ssize(pairs)));
    summary.add_ratio(ratio);
    output.write(ratio_line(after->index, ratio, problem_of(*after)));
  }
  output.write(faults + ratio_summary(summary));
  output.flush();
  return summary.is_success() && faults.empty() ? 0 : 1;
}

}  // namespace benchrnn
