// Writes a Protocol Buffers message, field by field. The runtimes each bring a protobuf library of
// their own, and a further one in the process could clash with them.
#pragma once

#include <string>
#include <string_view>

#include "backends/onnx/schema.hpp"

namespace benchrnn::onnx {

class ProtoWriter {
 public:
  template <class Integer>
  ProtoWriter& integer(int field, Integer value) {
    add_key(field, Wire::varint);
    add_varint(static_cast<uint64_t>(value));
    return *this;
  }

  ProtoWriter& real(int field, float value) {
    add_key(field, Wire::fixed32);
    bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
    return *this;
  }

  ProtoWriter& text(int field, std::string_view value) {
    begin(field, value.size()).bytes_.append(value);
    return *this;
  }

  ProtoWriter& message(int field, const ProtoWriter& value) { return text(field, value.bytes_); }

  // A large field is written in place: begin() starts it, and append() and grow() add its bytes.
  ProtoWriter& begin(int field, size_t bytes) {
    add_key(field, Wire::bytes);
    add_varint(bytes);
    return *this;
  }

  ProtoWriter& append(const ProtoWriter& part) {
    bytes_.append(part.bytes_);
    return *this;
  }

  char* grow(size_t bytes) {
    bytes_.resize(bytes_.size() + bytes);
    return &bytes_[bytes_.size() - bytes];
  }

  void reserve(size_t bytes) { bytes_.reserve(bytes); }
  [[nodiscard]] size_t size() const { return bytes_.size(); }
  std::string take() { return std::move(bytes_); }

 private:
  void add_key(int field, Wire wire) { add_varint(field << 3 | static_cast<int>(wire)); }

  void add_varint(uint64_t value) {
    for (; value >= 0x80; value >>= 7) bytes_ += static_cast<char>(value | 0x80);
    bytes_ += static_cast<char>(value);
  }

  std::string bytes_;
};

}  // namespace benchrnn::onnx
