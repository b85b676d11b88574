#include "driver/data/npy.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstring>
#include <fstream>
#include <map>
#include <numeric>
#include <xtensor/io/xnpy.hpp>

#include "driver/options/usage_error.hpp"
#include "ref/simd/convert.hpp"

namespace benchrnn {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse(const fs::path& path, std::string_view problem) {
  throw UsageError(fmt::format("{}: {}", path.string(), problem));
}

size_t count_of(const NpyShape& shape) {
  return std::accumulate(shape.begin(), shape.end(), size_t{1}, std::multiplies());
}

// xt::load_npy takes neither f16 nor a type found at run time, and trusts the file's length.
struct Reader {
  Reader(const fs::path& path, const NpyShape& expected) : file(path, std::ios::binary) {
    if (!file) refuse(path, std::strerror(errno));
    std::string description;
    NpyShape shape;
    try {
      unsigned char major = 0, minor = 0;
      xt::detail::read_magic(file, &major, &minor);
      xt::detail::parse_header(
          major == 1 ? xt::detail::read_header_1_0(file) : xt::detail::read_header_2_0(file),
          description, &is_column_major, shape);
    } catch (const std::exception&) {
      refuse(path, "truncated, or not a .npy file; expected what numpy.save writes");
    }
    using enum ref::Type;
    const std::map<std::string_view, std::optional<ref::Type>> types{
        {"<f2", f16}, {"<f4", f32}, {"<f8", std::nullopt}, {"|u1", u8}, {"|i1", s8}};
    if (!types.contains(description)) {
      refuse(path,
             fmt::format("its type is {}; expected float16, float32 or float64", description));
    }
    type = types.at(description);
    if (shape != expected) {
      refuse(path, fmt::format("its shape is ({}); expected ({})", fmt::join(shape, ", "),
                               fmt::join(expected, ", ")));
    }
    bytes = count_of(shape) * (type ? format_of(*type).bytes : sizeof(double));
    const size_t found = file ? fs::file_size(path) - static_cast<size_t>(file.tellg()) : 0;
    if (found != bytes) {
      refuse(path, fmt::format("{}it holds {} bytes of data; expected {}",
                               found < bytes ? "truncated: " : "", found, bytes));
    }
  }

  std::ifstream file;
  std::optional<ref::Type> type;  // none: f64
  bool is_column_major = false;
  size_t bytes = 0;
};

std::vector<double> to_row_major(const std::vector<double>& values, const NpyShape& shape) {
  const auto source = xt::adapt<xt::layout_type::column_major>(values, shape);
  return {source.begin<xt::layout_type::row_major>(), source.end<xt::layout_type::row_major>()};
}

template <class Element>
void write_as(std::ostream& file, const NpyShape& shape, std::span<const double> values) {
  xt::detail::write_header(file, xt::detail::build_typestring<Element>(), false, shape);
  const std::vector<Element> elements(values.begin(), values.end());
  file.write(reinterpret_cast<const char*>(elements.data()),
             std::ssize(elements) * static_cast<std::streamsize>(sizeof(Element)));
}

}  // namespace

void check_npy(const fs::path& path, const NpyShape& shape) { const Reader checked(path, shape); }

std::vector<double> read_npy(const fs::path& path, const NpyShape& shape) {
  Reader reader(path, shape);
  std::vector<double> values(count_of(shape));
  std::vector<char> raw(reader.type ? reader.bytes : 0);
  reader.file.read(reader.type ? raw.data() : reinterpret_cast<char*>(values.data()),
                   static_cast<std::streamsize>(reader.bytes));
  if (!reader.file) refuse(path, "cannot be read to its end");
  if (reader.type) decode(*reader.type, reinterpret_cast<std::byte*>(raw.data()), 1, values);
  return reader.is_column_major ? to_row_major(values, shape) : values;
}

void write_npy(const fs::path& path, const NpyShape& shape, std::span<const double> values,
               bool as_f32) {
  std::ofstream file(path, std::ios::binary);
  as_f32 ? write_as<float>(file, shape, values) : write_as<double>(file, shape, values);
  file.close();
  if (!file) refuse(path, fmt::format("cannot be written: {}", std::strerror(errno)));
}

}  // namespace benchrnn
