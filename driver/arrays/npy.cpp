#include "driver/arrays/npy.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>

#include "ref/simd/convert.hpp"

namespace benchrnn {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
// NumPy itself refuses a longer one.
constexpr size_t kLongestHeader = 10'000;

// From little-endian elements with no gaps.
using Decoder = void (*)(const std::byte*, std::span<double>);

template <class Element>
void decode_plain(const std::byte* source, std::span<double> values) {
  for (size_t at = 0; at < values.size(); ++at) {
    Element element;
    std::memcpy(&element, source + at * sizeof element, sizeof element);
    values[at] = static_cast<double>(element);
  }
}

template <ref::Type Type>
void decode_half(const std::byte* source, std::span<double> values) {
  ref::decode(Type, source, 1, values);
}

// NumPy has no bf16 of its own, and saves that of ml_dtypes as two opaque bytes.
const std::map<std::string, Decoder>& decoders() {
  static const std::map<std::string, Decoder> table{
      {"f2", decode_half<ref::Type::f16>}, {"V2", decode_half<ref::Type::bf16>},
      {"f4", decode_plain<float>},         {"f8", decode_plain<double>},
      {"i1", decode_plain<int8_t>},        {"u1", decode_plain<uint8_t>},
      {"i2", decode_plain<int16_t>},       {"u2", decode_plain<uint16_t>},
      {"i4", decode_plain<int32_t>},       {"u4", decode_plain<uint32_t>},
      {"i8", decode_plain<int64_t>},       {"u8", decode_plain<uint64_t>},
      {"b1", decode_plain<uint8_t>}};
  return table;
}

// The header is a Python dictionary, which is JSON but for its spelling.
nlohmann::json parse_dictionary(std::string_view text) {
  std::string json;
  for (const char letter : text) {
    const size_t at = std::string_view("'()TF").find(letter);
    if (letter == ')' || letter == '}') json.erase(json.find_last_not_of(", ") + 1);
    json += at == std::string_view::npos ? letter : "\"[]tf"[at];
  }
  return nlohmann::json::parse(json);
}

std::string header_text(char kind, size_t element_bytes, const ref::View& shape) {
  std::string dictionary =
      fmt::format("{{'descr': '<{}{}', 'fortran_order': False, 'shape': ({},), }}", kind,
                  element_bytes, fmt::join(std::span(shape.dims).first(shape.rank), ", "));
  // The data starts at a multiple of 64 bytes.
  dictionary.append(63 - (kMagic.size() + 4 + dictionary.size()) % 64, ' ') += '\n';
  return fmt::format("{}\x01{:c}{:c}{:c}{}", kMagic, '\0',
                     static_cast<char>(dictionary.size() % 256),
                     static_cast<char>(dictionary.size() / 256), dictionary);
}

}  // namespace

NpyHeader::NpyHeader(const ArrayFile& file) {
  const auto [owner, bytes, whole_size] = file.read(kLongestHeader);
  nlohmann::json description;
  try {
    if (!bytes.starts_with(kMagic)) throw std::invalid_argument("magic");
    // After the version comes the length, in two bytes or, from version 2, four.
    const size_t start = kMagic.size() + (bytes.at(kMagic.size()) == 1 ? 4 : 6);
    size_t length = 0;
    for (size_t at = start; at-- > kMagic.size() + 2;)
      length = 256 * length + static_cast<unsigned char>(bytes.at(at));
    header_bytes = start + length;
    if (header_bytes > bytes.size()) throw std::invalid_argument("length");
    const nlohmann::json dictionary = parse_dictionary(bytes.substr(start, length));
    description = dictionary.at("descr");
    dictionary.at("fortran_order").get_to(is_column_major);
    dictionary.at("shape").get_to(sizes);
  } catch (const std::exception&) {
    file.refuse("truncated, or not a .npy file; expected what numpy.save writes");
  }
  const std::string given = description.is_string() ? description.get<std::string>() : "a record";
  type = given.substr(given.find_first_of("<>|=") == 0 ? 1 : 0);
  if (!decoders().contains(type))
    file.refuse(
        fmt::format("its type is {}; expected floats of up to 64 bits, or integers", given));
  is_big_endian = given.starts_with('>');
  element_bytes = type[1] - '0';
  size_t expected = element_bytes;
  for (const int64_t size : sizes) {
    if (size < 1 || __builtin_mul_overflow(expected, size, &expected))
      file.refuse(fmt::format("its shape is ({}), which no tensor has", fmt::join(sizes, ", ")));
  }
  if (const size_t found = whole_size - header_bytes; found != expected) {
    file.refuse(fmt::format("{}it holds {} bytes of data; expected {}",
                            found < expected ? "truncated: " : "", found, expected));
  }
}

int64_t NpyHeader::elements() const {
  return std::reduce(sizes.begin(), sizes.end(), int64_t{1}, std::multiplies());
}

NpyReader::NpyReader(const ArrayFile& file) : header_(file), contents_(file.read()) {}

void NpyReader::read(int64_t line, std::span<double> values) const {
  int64_t first = line * std::ssize(values), stride = 1;
  if (header_.is_column_major && header_.sizes.size() > 1) {
    first = 0;
    stride = header_.elements() / std::ssize(values);
    for (size_t axis = header_.sizes.size() - 1; axis-- > 0; line /= header_.sizes[axis])
      first = first * header_.sizes[axis] + line % header_.sizes[axis];
  }
  const size_t size = header_.element_bytes;
  const char* const data = contents_.bytes.data() + header_.header_bytes;
  std::vector<std::byte> packed(values.size() * size);
  const size_t run = stride == 1 && !header_.is_big_endian ? values.size() : 1;
  for (size_t at = 0; at < values.size(); at += run) {
    const std::span elements = std::span(packed).subspan(at * size, run * size);
    std::memcpy(elements.data(), data + (first + at * stride) * size, elements.size());
    if (header_.is_big_endian) std::ranges::reverse(elements);
  }
  decoders().at(header_.type)(packed.data(), values);
}

std::vector<double> NpyReader::read_all() const {
  std::vector<double> values(header_.elements());
  const int64_t width = header_.sizes.empty() ? 1 : header_.sizes.back();
  for (int64_t line = 0; line < std::ssize(values) / width; ++line)
    read(line, std::span(values).subspan(line * width, width));
  return values;
}

template <class Element>
void write_npy(const std::filesystem::path& path, const ref::View& shape,
               const LineSource& source) {
  constexpr size_t kChunkElements = 1 << 16;
  std::ofstream file(path, std::ios::binary);
  file << header_text(std::is_integral_v<Element> ? 'i' : 'f', sizeof(Element), shape);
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
  if (!file) ArrayFile{path}.refuse(fmt::format("cannot be written: {}", std::strerror(errno)));
}

template void write_npy<int32_t>(const std::filesystem::path&, const ref::View&, const LineSource&);
template void write_npy<float>(const std::filesystem::path&, const ref::View&, const LineSource&);
template void write_npy<double>(const std::filesystem::path&, const ref::View&, const LineSource&);

}  // namespace benchrnn
