#pragma once

#include <cstdint>
#include <string>

namespace benchrnn {

enum class ReportKind : uint8_t { json, junit };

// Locks a report's file, so that two runs cannot write to it at once.
class ReportLock {
 public:
  // Changes no file, but creates a missing one. Throws a UsageError if the file cannot be written,
  // is another run's, or holds something other than a report of that kind.
  ReportLock(const std::string& path, ReportKind kind);
  ReportLock(const ReportLock&) = delete;
  ~ReportLock();

 private:
  int descriptor_;
};

}  // namespace benchrnn
