#include "driver/options/run_options.hpp"

#include <algorithm>

#include "driver/model/usage_error.hpp"

namespace benchrnn {
namespace {

using F = Fields<RunSettings>;

Field<RunSettings> a_switch(bool RunSettings::* member) {
  return F::convert("", member, read_boolean);
}

Field<RunSettings> report_path(std::string RunSettings::* member) {
  return F::convert("FILE", member, [](std::string_view text) {
    if (text != "-") return text;
    throw UsageError(
        "standard output has the case lines; name a file, or a pipe such as /dev/fd/3");
  });
}

Field<RunSettings> shard() {
  const auto read = [](RunSettings& run, std::string_view text) {
    const Names parts = split(text, '/');
    if (parts.size() != 2) throw UsageError("expected K/N, such as 1/4");
    run.shard.count = read_integer(parts[1], 1, 100'000);
    run.shard.number = read_integer(parts[0], 1, run.shard.count);
  };
  return {"K/N", read, [](const RunSettings& run) {
            return fmt::format("{}/{}", run.shard.number, run.shard.count);
          }};
}

Field<RunSettings> summary() {
  const auto read = [](RunSettings& run, std::string_view text) {
    constexpr std::array kParts{&RunSettings::lists_failures, &RunSettings::lists_implementations,
                                &RunSettings::lists_implementations_as_csv};
    for (const std::string_view part : split(text, '+')) {
      const size_t at = read_choice(
          part, {"failures", "no-failures", "impl", "no-impl", "impl-csv", "no-impl-csv"});
      run.*kParts[at / 2] = at % 2 == 0;
    }
  };
  return {"[no-]failures+[no-]impl+[no-]impl-csv", read,
          [](const RunSettings& /*run*/) { return "failures+impl"; }};
}

}  // namespace

const std::vector<RunOption>& run_options() {
  using R = RunSettings;
  static const std::vector<RunOption> table{
      {"jobs", F::integer(&R::jobs, 1, 1024), "divide the cores among N workers"},
      {"timeout", F::real("SECONDS", &R::timeout_seconds, 0, 1e9),
       "fail a case that makes no progress for this long; 0 means 30 s, or more for a large "
       "problem"},
      {"shard", shard(), "run part K of N disjoint parts of about equal cost"},
      {"json", report_path(&R::json_path), "write a JSON Lines report"},
      {"junit", report_path(&R::junit_path), "write a JUnit XML report"},
      {"resume", a_switch(&R::resume), "run only the cases that the --json file lacks"},
      {"known-failures", F::text("FILE", &R::known_failures_path),
       "the failures that these patterns match do not fail the run"},
      {"fail-on-fixed", a_switch(&R::fail_on_fixed), "fail a known failure that now passes"},
      {"fail-on-skip", a_switch(&R::fail_on_skip),
       "fail every skip but an invalid case, and a run that checked nothing"},
      {"fail-on-mistrust", a_switch(&R::fail_on_mistrust), "fail every case that is MISTRUSTED"},
      {"fail-fast", a_switch(&R::fail_fast), "end the run at the first failure"},
      {"shrink", a_switch(&R::shrink), "reduce each failure to a smallest case, and group by that"},
      {"against", F::text("BACKEND", &R::against),
       "time this backend or libdnnl too, interleaved, as the baseline"},
      {"max-slowdown", F::real("PERCENT", &R::max_slowdown_percent, 0, 1e6),
       "exit 1 if a problem is called slower than its baseline, and by more than this"},
      {"merge", a_switch(&R::merge), "join the shards' JSON files that follow into one verdict"},
      {"compare", a_switch(&R::compare),
       "compare the times in OLD.json and NEW.json, which follow"},
      {"summary", summary(), "what is listed at the end"},
      {"help", a_switch(&R::help), "print this"},
      {"version", a_switch(&R::version), "print the version, and each backend's library"},
  };
  return table;
}

const RunOption* find_run_option(std::string_view name) {
  const auto found = std::ranges::find(run_options(), name, &RunOption::name);
  return found == run_options().end() ? nullptr : &*found;
}

}  // namespace benchrnn
