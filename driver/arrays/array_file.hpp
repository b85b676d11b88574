// The bytes of one .npy file: a file of its own, or a member of a .npz archive. Every mistake is a
// UsageError that names it.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace benchrnn {

struct ArrayFile {
  struct Contents {
    std::shared_ptr<const void> owner;
    std::string_view bytes;
    size_t whole_size = 0;  // of the file
  };

  std::filesystem::path path;
  std::string member;  // empty unless `path` is an archive

  // Such as case/bias.npy, or case.npz:bias.npy.
  [[nodiscard]] std::string name() const;
  [[nodiscard]] Contents read(size_t most_bytes = SIZE_MAX) const;
  [[noreturn]] void refuse(std::string_view problem) const;
};

std::vector<ArrayFile> members_of(const std::filesystem::path& archive);

}  // namespace benchrnn
