#include "driver/options/files.hpp"

#include <fmt/format.h>

#include <array>
#include <cstring>
#include <fstream>

#include "driver/model/usage_error.hpp"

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
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    throw UsageError(fmt::format("{} is UTF-16; save it as UTF-8", path.string()));
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return text;
}

}  // namespace benchrnn
