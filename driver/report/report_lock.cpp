#include "driver/report/report_lock.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>

#include "driver/model/usage_error.hpp"

namespace benchrnn {
namespace {

bool is_empty_or_report(const std::string& path, ReportKind kind) {
  std::string start(256, ' ');
  std::ifstream file(path, std::ios::binary);
  if (!file) return false;
  start.resize(file.read(start.data(), std::ssize(start)).gcount());
  if (start.empty()) return true;
  // Another tool may have laid the report out again.
  std::erase_if(start, [](unsigned char letter) { return letter <= ' ' || letter >= 0x80; });
  if (kind == ReportKind::json) return start.starts_with(R"({"type":"header","schema":)");
  // A run that was killed leaves only the declaration.
  return start == R"(<?xmlversion="1.0"encoding="UTF-8"?>)" ||
         (start.starts_with("<?xml") && start.find(R"(<testsuitename="benchrnn")") != start.npos);
}

std::string why_unwritable(int descriptor, const std::string& path, ReportKind kind) {
  if (descriptor < 0) return fmt::format("cannot write {}: {}", path, std::strerror(errno));
  if (!std::filesystem::is_regular_file(path)) return {};
  if (flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    return fmt::format("another run is writing {}; give this report another name", path);
  if (is_empty_or_report(path, kind)) return {};
  return fmt::format("{} is not a report that --{} wrote, and would be lost; give another name",
                     path, kind == ReportKind::json ? "json" : "junit");
}

}  // namespace

ReportLock::ReportLock(const std::string& path, ReportKind kind)
    : descriptor_(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666)) {
  const std::string reason = why_unwritable(descriptor_, path, kind);
  if (reason.empty()) return;
  if (descriptor_ >= 0) close(descriptor_);
  throw UsageError(reason);
}

ReportLock::~ReportLock() { close(descriptor_); }

}  // namespace benchrnn
