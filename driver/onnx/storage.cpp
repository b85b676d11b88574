#include "driver/onnx/storage.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "driver/model/usage_error.hpp"
#include "ref/simd/convert.hpp"

namespace benchrnn::onnx {
namespace {

namespace fs = std::filesystem;

constexpr uintmax_t kLargestModel = INT32_MAX;

template <class Element>
double decode_plain(const char* bytes) {
  Element element;
  std::memcpy(&element, bytes, sizeof element);
  return static_cast<double>(element);
}

template <ref::Type Type>
double decode_half(const char* bytes) {
  const auto bits = static_cast<uint16_t>(decode_plain<uint16_t>(bytes));
  double value = 0;
  ref::decode(Type, reinterpret_cast<const std::byte*>(&bits), 1, {&value, 1});
  return value;
}

struct Encoding {
  DataType type;
  size_t bytes;
  double (*decode)(const char*);
  int field;  // that holds the elements when raw_data does not
};

constexpr auto kEncodings = std::to_array<Encoding>({
    {DataType::f32, 4, decode_plain<float>, TensorProto::kFloatData},
    {DataType::f64, 8, decode_plain<double>, TensorProto::kDoubleData},
    {DataType::f16, 2, decode_half<ref::Type::f16>, TensorProto::kInt32Data},
    {DataType::bf16, 2, decode_half<ref::Type::bf16>, TensorProto::kInt32Data},
    {DataType::u8, 1, decode_plain<uint8_t>, TensorProto::kInt32Data},
    {DataType::s8, 1, decode_plain<int8_t>, TensorProto::kInt32Data},
    {DataType::s32, 4, decode_plain<int32_t>, TensorProto::kInt32Data},
    {DataType::s64, 8, decode_plain<int64_t>, TensorProto::kInt64Data},
});

// The elements of the typed field, as raw_data would hold them.
std::string packed(Message proto, const Encoding& encoding) {
  std::string bytes;
  const auto append = [&](const auto& numbers) {
    for (const auto& number : numbers)
      bytes.append(reinterpret_cast<const char*>(&number), encoding.bytes);
  };
  if (encoding.type == DataType::f32) {
    append(proto.reals<float>(encoding.field));
  } else if (encoding.type == DataType::f64) {
    append(proto.reals<double>(encoding.field));
  } else {
    append(proto.integers(encoding.field));
  }
  return bytes;
}

std::string name_of(Message tensor) {
  return fmt::format("tensor {:?}", tensor.text(TensorProto::kName).substr(0, 200));
}

bool is_inside(const fs::path& file, const fs::path& folder) {
  return std::ranges::mismatch(folder, file).in1 == folder.end();
}

}  // namespace

Storage::Storage(const fs::path& path) : path_(path) {
  std::error_code error;
  const uintmax_t size = fs::file_size(path, error);
  if (error) throw UsageError(error.message());
  if (size > kLargestModel) {
    throw UsageError(
        "it is over the 2 GiB that an ONNX file may have; save the weights as external data");
  }
  model_ = ArrayFile{path}.read();
  if (model_.bytes.starts_with("version https://git-lfs"))
    throw UsageError("it is a Git LFS pointer; fetch the model with git lfs pull");
}

const Value& Storage::tensor(Message proto) {
  const auto found = tensors_.find(proto.bytes.data());
  if (found != tensors_.end()) return found->second;
  return tensors_[proto.bytes.data()] = read_tensor(proto);
}

Value Storage::read_tensor(Message proto) {
  Value value{static_cast<DataType>(proto.integer(TensorProto::kDataType)),
              proto.integers(TensorProto::kDims)};
  const std::optional<int64_t> count = count_of(*value.dims);
  if (!count || value.rank() > kMostAxes)
    refuse_damaged(name_of(proto) + " has an impossible shape");
  const auto* encoding = std::ranges::find(kEncodings, value.type, &Encoding::type);
  if (encoding == kEncodings.end()) return value;
  const size_t expected = *count * encoding->bytes;
  std::shared_ptr<const std::string> owner;
  std::string_view bytes = proto.text(TensorProto::kRawData);
  if (proto.integer(TensorProto::kDataLocation) == 1) {
    bytes = external_bytes(proto, expected);
  } else if (bytes.empty()) {
    bytes = *(owner = std::make_shared<const std::string>(packed(proto, *encoding)));
  }
  if (bytes.size() != expected) {
    refuse_damaged(fmt::format("{} has {} bytes of data, and its shape ({}) needs {}",
                               name_of(proto), bytes.size(), fmt::join(*value.dims, ", "),
                               expected));
  }
  value.at = [owner, first = bytes.data(), encoding](int64_t index) {
    return encoding->decode(first + index * encoding->bytes);
  };
  value.is_zeros = bytes.find_first_not_of('\0') == std::string_view::npos;
  return value;
}

std::string_view Storage::external_bytes(Message proto, size_t expected) {
  std::string_view location;
  size_t offset = 0, length = expected;
  for (const Message entry : proto.messages(TensorProto::kExternalData)) {
    const std::string_view key = entry.text(StringStringEntryProto::kKey);
    const std::string_view text = entry.text(StringStringEntryProto::kValue);
    if (key == "location") location = text;
    if (key != "offset" && key != "length") continue;
    const char* last = std::to_address(text.end());
    const auto [end, error] =
        std::from_chars(std::to_address(text.begin()), last, key == "offset" ? offset : length);
    if (error != std::errc() || end != last)
      refuse_damaged(fmt::format("the {} of {} is no number", key, name_of(proto)));
  }
  const std::string_view file = external_file(location);
  if (offset > file.size() || length > file.size() - offset) {
    throw UsageError(
        fmt::format("its external data {:?} is truncated: it has {} bytes, and {} needs {} from {}",
                    location, file.size(), name_of(proto), length, offset));
  }
  return file.substr(offset, length);
}

std::string_view Storage::external_file(std::string_view location) {
  const auto refusal = [&](std::string_view problem) {
    return UsageError(fmt::format("its external data {:?} {}", location.substr(0, 200), problem));
  };
  constexpr std::string_view kOutside = "is outside the model's folder";
  const fs::path relative = fs::path(location).lexically_normal();
  if (relative.empty() || location.find('\0') != std::string_view::npos)
    throw refusal("is no file's name");
  if (relative.is_absolute() || *relative.begin() == "..") throw refusal(kOutside);
  const fs::path folder = fs::canonical(fs::absolute(path_).parent_path());
  std::error_code error;
  const fs::path file = fs::canonical(folder / relative, error);
  if (error) throw refusal("cannot be read beside the model: " + error.message());
  // In a Hugging Face cache, the model and its data are both links into one other folder.
  if (!is_inside(file, folder) && !is_inside(file, fs::canonical(path_).parent_path()))
    throw refusal(kOutside);
  if (!external_.contains(file)) external_[file] = ArrayFile{file}.read();
  return external_[file].bytes;
}

std::vector<fs::path> Storage::files() const {
  std::vector<fs::path> all{path_};
  for (const auto& entry : external_) all.push_back(entry.first);
  return all;
}

}  // namespace benchrnn::onnx
