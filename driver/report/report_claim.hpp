#pragma once

#include <cstdint>
#include <string>

namespace benchrnn {

enum class ReportKind : uint8_t { json, junit };

// The right to write a report to a path. While it lives, no other run can have it.
class ReportClaim {
 public:
  // Changes no file, but creates a missing one. Throws a UsageError if the file cannot be written,
  // is another run's, or holds something other than a report of that kind.
  ReportClaim(const std::string& path, ReportKind kind);
  ReportClaim(const ReportClaim&) = delete;
  ~ReportClaim();

 private:
  int descriptor_;
};

}  // namespace benchrnn
