#pragma once

#include <cstdio>
#include <stdexcept>
#include <string>
#include <string_view>

namespace benchrnn {

// Whoever was reading has gone: the run ends quietly.
struct ClosedPipe : std::exception {};

// A file whose every failure is thrown, as a UsageError or a ClosedPipe.
class OutputFile {
 public:
  // Standard output.
  OutputFile() = default;
  // The file's first `kept_bytes` bytes stay.
  explicit OutputFile(std::string path, size_t kept_bytes = 0);
  OutputFile(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view text);
  void flush();

 private:
  [[noreturn]] void fail() const;

  std::string path_ = "standard output";
  std::FILE* file_ = stdout;
};

}  // namespace benchrnn
