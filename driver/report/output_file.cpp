#include "driver/report/output_file.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "driver/model/usage_error.hpp"

namespace benchrnn {

OutputFile::OutputFile(std::string path, size_t kept_bytes) : path_(std::move(path)) {
  if (kept_bytes > 0 && truncate(path_.c_str(), static_cast<off_t>(kept_bytes)) != 0) fail();
  file_ = std::fopen(path_.c_str(), kept_bytes > 0 ? "ae" : "we");
  if (file_ == nullptr) fail();
}

OutputFile::~OutputFile() {
  if (file_ != stdout) std::fclose(file_);
}

void OutputFile::write(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), file_) != text.size()) fail();
}

void OutputFile::flush() {
  if (std::fflush(file_) != 0) fail();
}

void OutputFile::fail() const {
  if (errno == EPIPE && file_ == stdout) throw ClosedPipe();
  throw UsageError(fmt::format("cannot write {}: {}", path_, std::strerror(errno)));
}

}  // namespace benchrnn
