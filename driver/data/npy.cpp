#include "driver/data/npy.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <map>
#if __has_include(<xtensor/io/xnpy.hpp>)
#include <xtensor/io/xnpy.hpp>
#else
#include <xtensor/xnpy.hpp>  // before 0.26, as in Debian 13
#endif

#include "driver/model/usage_error.hpp"

namespace benchrnn {
namespace {

namespace fs = std::filesystem;
using Sizes = std::vector<size_t>;

[[noreturn]] void refuse(const fs::path& path, std::string_view problem) {
  throw UsageError(fmt::format("{}: {}", path.string(), problem));
}

Sizes sizes_of(const ref::View& view) { return {view.dims.begin(), view.dims.begin() + view.rank}; }

struct Header {
  std::string type;
  bool is_column_major = false;
  Sizes sizes;
  size_t bytes = 0;
};

// xt::load_npy takes neither f16 nor a type found at run time, and trusts the file's length.
Header read_header(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) refuse(path, std::strerror(errno));
  file.exceptions(std::ios::failbit);
  Header header;
  try {
    unsigned char major = 0, minor = 0;
    xt::detail::read_magic(file, &major, &minor);
    xt::detail::parse_header(
        major == 1 ? xt::detail::read_header_1_0(file) : xt::detail::read_header_2_0(file),
        header.type, &header.is_column_major, header.sizes);
  } catch (const std::exception&) {
    refuse(path, "truncated, or not a .npy file; expected what numpy.save writes");
  }
  header.bytes = file.tellg();
  return header;
}

std::shared_ptr<void> map_file(const fs::path& path, size_t bytes) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  void* mapping = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, file, 0);
  const int error = errno;
  close(file);
  if (mapping == MAP_FAILED) refuse(path, std::strerror(error));
  return {mapping, [bytes](void* first) { munmap(first, bytes); }};
}

}  // namespace

NpyReader::NpyReader(const fs::path& path, const ref::View& shape) : view_(shape) {
  using enum ref::Type;
  const std::map<std::string_view, ref::Type> types{
      {"<f2", f16}, {"<f4", f32}, {"<f8", f32}, {"|u1", u8}, {"|i1", s8}};
  const Header header = read_header(path);
  if (!types.contains(header.type)) {
    refuse(path, fmt::format("its type is {}; expected float16, float32 or float64", header.type));
  }
  if (header.sizes != sizes_of(shape)) {
    refuse(path, fmt::format("its shape is ({}); expected ({})", fmt::join(header.sizes, ", "),
                             fmt::join(sizes_of(shape), ", ")));
  }
  view_.type = types.at(header.type);
  is_f64_ = header.type == "<f8";
  int64_t places = is_f64_ ? 2 : 1;
  for (int at = 0; at < shape.rank; ++at) {
    const int axis = header.is_column_major ? at : shape.rank - 1 - at;
    view_.strides[axis] = std::exchange(places, places * shape.dims[axis]);
  }
  const size_t expected = places * format_of(view_.type).bytes;
  const size_t found = fs::file_size(path) - header.bytes;
  if (found != expected) {
    refuse(path, fmt::format("{}it holds {} bytes of data; expected {}",
                             found < expected ? "truncated: " : "", found, expected));
  }
  mapping_ = map_file(path, header.bytes + found);
  view_.data = static_cast<std::byte*>(mapping_.get()) + header.bytes;
}

void NpyReader::read(int64_t line, std::span<double> values) const {
  if (!is_f64_) return view_.read(line, 0, values);
  const std::byte* first = view_.address(view_.index_of(line, 0));
  const size_t step = view_.strides[view_.rank - 1] * sizeof(float);
  for (size_t at = 0; at < values.size(); ++at)
    std::memcpy(&values[at], first + at * step, sizeof(double));
}

template <class Element>
void write_npy(const fs::path& path, const ref::View& shape, const LineSource& source) {
  constexpr size_t kChunkElements = 1 << 16;
  std::ofstream file(path, std::ios::binary);
  xt::detail::write_header(file, xt::detail::build_typestring<Element>(), false, sizes_of(shape));
  std::vector<double> values(shape.width());
  std::vector<Element> chunk;
  for (int64_t line = 0, lines = shape.lines(); line < lines; ++line) {
    source(line, values);
    chunk.insert(chunk.end(), values.begin(), values.end());
    if (chunk.size() < kChunkElements && line + 1 < lines) continue;
    file.write(reinterpret_cast<const char*>(chunk.data()),
               std::ssize(std::as_bytes(std::span(chunk))));
    chunk.clear();
  }
  file.close();
  if (!file) refuse(path, fmt::format("cannot be written: {}", std::strerror(errno)));
}

template void write_npy<float>(const fs::path&, const ref::View&, const LineSource&);
template void write_npy<double>(const fs::path&, const ref::View&, const LineSource&);

}  // namespace benchrnn
