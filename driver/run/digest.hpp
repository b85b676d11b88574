// Digests that tell whether a stored run was made from the same things.
#pragma once

#include <xxhash.h>

#include <filesystem>
#include <fstream>
#include <string_view>
#include <vector>

namespace benchrnn {

inline uint64_t digest_of(std::string_view bytes, uint64_t earlier) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), earlier);
}

inline uint64_t digest_of_file(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::vector<char> chunk(1 << 20);
  uint64_t digest = digest_of(path.filename().string(), 0);
  while (file.read(chunk.data(), std::ssize(chunk)).gcount() > 0) {
    digest = digest_of({chunk.data(), static_cast<size_t>(file.gcount())}, digest);
  }
  return digest;
}

}  // namespace benchrnn
