#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "driver/model/usage_error.hpp"
#include "driver/report/stored_run.hpp"
#include "driver/run/reports.hpp"
#include "driver/run/stored_commands.hpp"

namespace benchrnn {
namespace {

std::string missing_parts(const StoredRun& merged, const std::set<int64_t>& shards,
                          const std::vector<std::string>& unfinished) {
  const RunHeader& header = merged.header;
  std::vector<int64_t> absent;
  for (int64_t shard = 1; shard <= header.shards && absent.size() < 100; ++shard) {
    if (!shards.contains(shard)) absent.push_back(shard);
  }
  std::vector<std::string> reasons;
  if (!absent.empty()) {
    reasons.push_back(
        fmt::format("shard {} of {} is missing", fmt::join(absent, ", "), header.shards));
  }
  if (const int64_t lacking = header.cases - std::ssize(merged.results); lacking > 0) {
    if (!unfinished.empty())
      reasons.push_back(fmt::format("{} did not finish", fmt::join(unfinished, ", ")));
    reasons.push_back(fmt::format("{} of {} cases have no record", lacking, header.cases));
  }
  return fmt::to_string(fmt::join(reasons, "; "));
}

}  // namespace

int merge_runs(const RunSettings& settings) {
  StoredRun merged;
  std::set<int64_t> shards;
  std::vector<std::string> unfinished;
  for (const std::string& path : settings.stored_runs) {
    StoredRun run = read_stored_run(path);
    if (shards.empty()) merged.header = run.header;
    if (run.header.batch_digest != merged.header.batch_digest ||
        run.header.shards != merged.header.shards) {
      throw UsageError(
          fmt::format("{} and {} are not shards of one run", settings.stored_runs[0], path));
    }
    if (!shards.insert(run.header.shard).second) {
      throw UsageError(fmt::format("{} holds shard {} a second time", path, run.header.shard));
    }
    for (const std::string& library : run.header.libraries) {
      std::vector<std::string>& all = merged.header.libraries;
      if (std::ranges::count(all, library) > 0) continue;
      fmt::print(stderr, "warning: unlike {}, {} ran on {}\n", settings.stored_runs[0], path,
                 library);
      all.push_back(library);
    }
    if (!run.is_finished) unfinished.push_back(path);
    merged.results.merge(run.results);
    merged.groups.insert(merged.groups.end(), run.groups.begin(), run.groups.end());
  }
  const std::string missing = missing_parts(merged, shards, unfinished);
  merged.header.revision = kReportRevision;
  merged.header.shard = merged.header.shards = 1;
  if (settings.max_slowdown_percent != RunSettings().max_slowdown_percent) {
    merged.header.max_slowdown_percent = settings.max_slowdown_percent;
  }
  Reports reports(settings, merged.header, settings.stored_runs);
  reports.summary.incomplete_because = missing;
  reports.summary.failure_groups = merged.groups;
  for (const auto& entry : merged.results) reports.add(entry.second);
  return reports.finish();
}

}  // namespace benchrnn
