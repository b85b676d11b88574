#include "driver/run/known_failures.hpp"

#include <fmt/format.h>

#include "driver/model/usage_error.hpp"
#include "driver/options/files.hpp"
#include "driver/report/summary.hpp"

namespace benchrnn {
namespace {

FailureList read_given(const std::string& name) {
  if (name.empty()) return {};
  std::filesystem::path path;
  try {
    path = find_input(name);
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("--known-failures={}: {}", name, error.what()));
  }
  return FailureList(path);
}

// The user did not ask for these, so a damaged one must not end the run.
std::map<std::string, FailureList> read_shipped() {
  std::map<std::string, FailureList> lists;
  std::error_code missing;
  for (const auto& file : std::filesystem::directory_iterator(installed_inputs(), missing)) {
    const std::string name = file.path().filename();
    try {
      if (name.starts_with("known_failures_")) lists.emplace(name, FailureList(file.path()));
    } catch (const UsageError& error) {
      fmt::print(stderr, "warning: {}\n", error.what());
    }
  }
  return lists;
}

}  // namespace

KnownFailures::KnownFailures(const RunSettings& settings)
    : given_(read_given(settings.known_failures_path)), fails_on_fixed_(settings.fail_on_fixed) {}

std::string KnownFailures::digest() const {
  return given_.digest() + (fails_on_fixed_ ? "-fixed" : "");
}

void KnownFailures::apply(Result& result, const std::string& library) const {
  if (is_failure(result.status)) {
    const std::string reason = given_.reason_for_faults({result, library});
    if (reason.empty()) return note_shipped_bug(result, library);
    result.status = Status::known_failure;
    result.reason = reason;
  } else if (result.status == Status::passed && result.source->is_checked()) {
    const std::string reason = given_.reason_to_fail({result, library});
    if (reason.empty()) return;
    result.is_fixed = true;
    if (!fails_on_fixed_) return result.add_note(std::string(kUnexpectedPass) + reason);
    result.status = Status::failed;
    result.reason = std::string(kUnexpectedPass) + reason;
  }
}

void KnownFailures::note_shipped_bug(Result& result, const std::string& library) const {
  if (!shipped_) shipped_ = read_shipped();
  for (const auto& [name, list] : *shipped_) {
    const std::string reason = list.reason_for_faults({result, library});
    if (reason.empty()) continue;
    result.known_bug = reason;
    result.add_note(
        fmt::format("matches a known bug ({}), which --known-failures={} excuses", reason, name));
    return;
  }
}

}  // namespace benchrnn
