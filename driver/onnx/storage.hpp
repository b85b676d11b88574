// A model's file, its external data, and the tensors stored in them. The files are mapped, so only
// the weights that a case uses are ever read.
#pragma once

#include <filesystem>
#include <map>

#include "driver/arrays/array_file.hpp"
#include "driver/onnx/message.hpp"
#include "driver/onnx/value.hpp"

namespace benchrnn::onnx {

// Throws a UsageError for a damaged file. It must outlive the messages and values that come from
// it.
class Storage {
 public:
  explicit Storage(const std::filesystem::path& path);

  [[nodiscard]] Message model() const { return {model_.bytes}; }
  // Of a TensorProto. One of a type that no weight has is not a constant.
  const Value& tensor(Message proto);
  // The model's, and those of the external data read so far.
  [[nodiscard]] std::vector<std::filesystem::path> files() const;

 private:
  Value read_tensor(Message proto);
  std::string_view external_bytes(Message proto, size_t expected);
  std::string_view external_file(std::string_view location);

  std::filesystem::path path_;
  ArrayFile::Contents model_;
  std::map<std::filesystem::path, ArrayFile::Contents> external_;
  std::map<const char*, Value> tensors_;
};

// A one-dimensional constant.
template <class Number>
Value constant_of(DataType type, std::vector<Number> numbers) {
  const auto shared = std::make_shared<const std::vector<Number>>(std::move(numbers));
  return {type, Dims{std::ssize(*shared)},
          [shared](int64_t index) { return static_cast<double>((*shared)[index]); }};
}

}  // namespace benchrnn::onnx
