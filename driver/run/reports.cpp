#include "driver/run/reports.hpp"

#include <filesystem>

#include "driver/model/usage_error.hpp"

namespace benchrnn {
namespace {

namespace fs = std::filesystem;

void refuse_if_among(const std::string& report, const std::vector<std::string>& files) {
  std::error_code ignored;
  if (fs::exists(report, ignored) && !fs::is_regular_file(report, ignored)) return;
  for (const std::string& file : files) {
    if (fs::equivalent(report, file, ignored) ||
        fs::absolute(report).lexically_normal() == fs::absolute(file).lexically_normal()) {
      throw UsageError(report + " is already in use by this run; give the report another name");
    }
  }
}

}  // namespace

Reports::Reports(const RunSettings& settings, const RunHeader& header,
                 std::vector<std::string> inputs, size_t kept_json_bytes) {
  summary.max_slowdown_percent = header.max_slowdown_percent;
  must_compare_ = header.has_baseline && header.shards == 1;
  must_check_ = header.fails_on_skip && header.shards == 1;
  // Neither report replaces an earlier one until both are locked.
  for (const auto& [path, kind] : {std::pair(settings.json_path, ReportKind::json),
                                   std::pair(settings.junit_path, ReportKind::junit)}) {
    if (path.empty()) continue;
    refuse_if_among(path, inputs);
    inputs.push_back(path);
    locks_.emplace_back(path, kind);
  }

  if (!settings.junit_path.empty())
    reporters_.push_back(make_junit_reporter(settings.junit_path, header));
  if (!settings.json_path.empty()) {
    reporters_.push_back(make_json_reporter(settings.json_path, header, kept_json_bytes));
  }
  reporters_.push_back(make_text_reporter(settings));
}

void Reports::add(const Result& result) {
  summary.add(result);
  for (const auto& reporter : reporters_) reporter->report(result);
}

void Reports::pause(double share_done) {
  for (const auto& reporter : reporters_) reporter->pause(share_done);
}

int Reports::finish() {
  if (must_compare_ && summary.compared() == 0 && summary.incomplete_because.empty()) {
    summary.incomplete_because = "--against compared no problem";
  }
  if (must_check_ && summary.has_checked_nothing() && summary.incomplete_because.empty()) {
    summary.incomplete_because = "--fail-on-skip needs a case that is checked";
  }
  for (const auto& reporter : reporters_) reporter->finish(summary);
  return summary.is_success() ? 0 : 1;
}

}  // namespace benchrnn
