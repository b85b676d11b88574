#include "driver/arrays/array_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zip.h>

#include <cstring>

#include "driver/model/usage_error.hpp"

namespace benchrnn {
namespace {

namespace fs = std::filesystem;
using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

Archive open_archive(const fs::path& path) {
  int code = 0;
  Archive archive(zip_open(path.c_str(), ZIP_RDONLY, &code), zip_discard);
  if (archive) return archive;
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  const std::string reason = zip_error_strerror(&error);
  zip_error_fini(&error);
  throw UsageError(fmt::format("{}: {}; expected what numpy.savez writes", path.string(), reason));
}

ArrayFile::Contents read_member(const ArrayFile& file, size_t most_bytes) {
  const Archive archive = open_archive(file.path);
  zip_stat_t about;
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> member(
      zip_fopen(archive.get(), file.member.c_str(), 0), zip_fclose);
  if (!member || zip_stat(archive.get(), file.member.c_str(), 0, &about) != 0)
    file.refuse(zip_strerror(archive.get()));
  const size_t size = std::min<size_t>(about.size, most_bytes);
  const auto bytes = std::make_shared<std::string>(size, '\0');
  // The library tests the checksum when it is asked for a byte past the end.
  char next = 0;
  if (zip_fread(member.get(), bytes->data(), size) < static_cast<zip_int64_t>(size) ||
      zip_fread(member.get(), &next, 1) < 0) {
    file.refuse(fmt::format("it is damaged ({})", zip_file_strerror(member.get())));
  }
  return {bytes, {bytes->data(), size}, about.size};
}

ArrayFile::Contents map_file(const ArrayFile& file, size_t most_bytes) {
  std::error_code error;
  const size_t whole_size = fs::file_size(file.path, error);
  if (error) file.refuse(error.message());
  const size_t size = std::min(whole_size, most_bytes);
  if (size == 0) return {};
  const int descriptor = open(file.path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) file.refuse(std::strerror(errno));
  void* mapping = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  const int code = errno;
  close(descriptor);
  if (mapping == MAP_FAILED && code == ENOMEM) throw std::bad_alloc();
  if (mapping == MAP_FAILED) file.refuse(std::strerror(code));
  return {std::shared_ptr<void>(mapping, [size](void* first) { munmap(first, size); }),
          {static_cast<const char*>(mapping), size},
          whole_size};
}

}  // namespace

std::string ArrayFile::name() const { return path.string() + (member.empty() ? "" : ":" + member); }

ArrayFile::Contents ArrayFile::read(size_t most_bytes) const {
  return member.empty() ? map_file(*this, most_bytes) : read_member(*this, most_bytes);
}

void ArrayFile::refuse(std::string_view problem) const {
  throw UsageError(fmt::format("{}: {}", name(), problem));
}

std::vector<ArrayFile> members_of(const fs::path& archive) {
  const Archive opened = open_archive(archive);
  std::vector<ArrayFile> members;
  for (zip_int64_t at = 0; at < zip_get_num_entries(opened.get(), 0); ++at) {
    const char* name = zip_get_name(opened.get(), at, 0);
    if (name != nullptr && fs::path(name).has_filename()) members.push_back({archive, name});
  }
  return members;
}

}  // namespace benchrnn
