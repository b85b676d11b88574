// What --known-failures, --fail-on-fixed and the shipped lists make of a verdict.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "driver/options/run_options.hpp"
#include "driver/run/failure_list.hpp"

namespace benchrnn {

class KnownFailures {
 public:
  // Throws a UsageError if the file is missing or has a mistake.
  explicit KnownFailures(const RunSettings& settings);

  // A failure that the user's list covers becomes known. One that only a shipped list covers stays
  // a failure, with a note. A listed case that passed gets a note, or with --fail-on-fixed fails.
  void apply(Result& result, const std::string& library) const;

  // A hash of the settings here that can change a verdict, for --resume and --merge.
  [[nodiscard]] std::string digest() const;

 private:
  void note_shipped_bug(Result& result, const std::string& library) const;

  FailureList given_;
  bool fails_on_fixed_;
  mutable std::optional<std::map<std::string, FailureList>> shipped_;  // read at the first failure
};

}  // namespace benchrnn
