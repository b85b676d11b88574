#include "driver/options/files.hpp"

#include <fmt/format.h>
#include <pwd.h>

#include <array>
#include <cstring>
#include <fstream>

#include "driver/model/usage_error.hpp"
#include "driver/options/batch_words.hpp"

namespace benchrnn {
namespace {

namespace fs = std::filesystem;

constexpr size_t kLargestFile = size_t{64} << 20;

// In a build folder the program is at the top; installed, it is in bin/.
fs::path beside_program(const fs::path& relative) {
  const fs::path folder = fs::read_symlink("/proc/self/exe").parent_path();
  return (fs::exists(folder / relative) ? folder : folder.parent_path()) / relative;
}

}  // namespace

fs::path installed_inputs() { return beside_program("share/benchrnn/inputs"); }

fs::path installed_backends() { return beside_program("lib/benchrnn"); }

fs::path find_input(std::string_view name, const std::vector<fs::path>& folders) {
  std::vector<fs::path> candidates{name};
  for (size_t at = folders.size(); at-- > 0;) candidates.push_back(folders[at] / name);
  candidates.push_back(installed_inputs() / name);
  for (const fs::path& candidate : candidates) {
    std::error_code ignored;
    if (fs::exists(candidate, ignored) && !fs::is_directory(candidate, ignored)) return candidate;
  }
  throw UsageError(fmt::format("no such file here, beside the batch files already opened, or in {}",
                               installed_inputs().string()));
}

std::string with_home(std::string_view path) {
  if (!path.starts_with('~')) return std::string(path);
  const std::string user(path.substr(1, path.find('/') - 1));
  const char* home = user.empty() ? std::getenv("HOME") : nullptr;
  if (const passwd* account = user.empty() ? nullptr : getpwnam(user.c_str()))
    home = account->pw_dir;
  if (home == nullptr && user.empty()) throw UsageError("~ needs HOME to be set");
  return home == nullptr ? std::string(path) : home + std::string(path.substr(1 + user.size()));
}

void refuse_utf16(std::string_view start, const fs::path& path) {
  const bool has_mark = start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF");
  // Without the mark, every other byte of ASCII text is 0.
  if (has_mark || (start.size() > 1 && (start[0] == 0) != (start[1] == 0)))
    throw UsageError(fmt::format("{} is UTF-16; save it as UTF-8", path.string()));
}

std::string read_text_file(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  std::array<char, 1 << 16> chunk;
  while (file.read(chunk.data(), chunk.size()).gcount() > 0) {
    text.append(chunk.data(), file.gcount());
    if (text.size() > kLargestFile) {
      throw UsageError(fmt::format("{} is over the limit of 64 MiB; split it", path.string()));
    }
  }
  if (!file.eof()) {
    throw UsageError(fmt::format("cannot read {}: {}", path.string(), std::strerror(errno)));
  }
  refuse_utf16(text, path);
  return with_plain_spaces(text);
}

}  // namespace benchrnn
