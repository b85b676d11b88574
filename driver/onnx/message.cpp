#include "driver/onnx/message.hpp"

#include <cstring>
#include <string>

#include "driver/model/usage_error.hpp"

namespace benchrnn::onnx {
namespace {

[[noreturn]] void refuse_field() {
  throw UsageError("it is damaged, or no ONNX model: a field cannot be read");
}

uint64_t take_varint(std::string_view& bytes) {
  uint64_t value = 0;
  for (int shift = 0; shift < 70 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(bytes.front());
    bytes.remove_prefix(1);
    value |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
  refuse_field();
}

// Calls visit(wire, the value's bytes) for each occurrence of the field.
void scan(std::string_view bytes, int field, const auto& visit) {
  while (!bytes.empty()) {
    const uint64_t key = take_varint(bytes);
    const auto wire = static_cast<Wire>(key & 7);
    uint64_t size = 0;
    if (std::string_view rest = bytes; wire == Wire::varint) {
      take_varint(rest);
      size = bytes.size() - rest.size();
    } else if (wire == Wire::bytes) {
      size = take_varint(bytes);
    } else if (wire == Wire::fixed32 || wire == Wire::fixed64) {
      size = wire == Wire::fixed32 ? 4 : 8;
    } else {
      refuse_field();
    }
    if (key >> 3 == 0) refuse_field();
    if (size > bytes.size())
      throw UsageError("it is truncated, or no ONNX model: a field runs past the end");
    if (key >> 3 == static_cast<uint64_t>(field)) visit(wire, bytes.substr(0, size));
    bytes.remove_prefix(size);
  }
}

// The field's values have the `expected` encoding, or are packed.
void scan_values(std::string_view bytes, int field, Wire expected, const auto& visit) {
  scan(bytes, field, [&](Wire wire, std::string_view value) {
    if (wire != expected && wire != Wire::bytes) refuse_field();
    visit(value);
  });
}

}  // namespace

void refuse_damaged(std::string_view what) {
  throw UsageError("it is damaged: " + std::string(what));
}

bool Message::has(int field) const {
  bool is_found = false;
  scan(bytes, field, [&](Wire /*wire*/, std::string_view /*value*/) { is_found = true; });
  return is_found;
}

std::string_view Message::text(int field) const {
  std::string_view last;
  scan_values(bytes, field, Wire::bytes, [&](std::string_view value) { last = value; });
  return last;
}

int64_t Message::integer(int field, int64_t absent) const {
  const std::vector<int64_t> all = integers(field);
  return all.empty() ? absent : all.back();
}

std::vector<std::string_view> Message::texts(int field) const {
  std::vector<std::string_view> all;
  scan_values(bytes, field, Wire::bytes, [&](std::string_view value) { all.push_back(value); });
  return all;
}

std::vector<Message> Message::messages(int field) const {
  std::vector<Message> all;
  scan_values(bytes, field, Wire::bytes, [&](std::string_view value) { all.push_back({value}); });
  return all;
}

std::vector<int64_t> Message::integers(int field) const {
  std::vector<int64_t> all;
  scan_values(bytes, field, Wire::varint, [&](std::string_view values) {
    while (!values.empty()) all.push_back(static_cast<int64_t>(take_varint(values)));
  });
  return all;
}

template <class Real>
std::vector<Real> Message::reals(int field) const {
  std::vector<Real> all;
  const Wire wire = sizeof(Real) == 4 ? Wire::fixed32 : Wire::fixed64;
  scan_values(bytes, field, wire, [&](std::string_view values) {
    if (values.size() % sizeof(Real) != 0) refuse_field();
    const size_t before = all.size();
    all.resize(before + values.size() / sizeof(Real));
    if (!values.empty()) std::memcpy(&all[before], values.data(), values.size());
  });
  return all;
}

template std::vector<float> Message::reals(int) const;
template std::vector<double> Message::reals(int) const;

}  // namespace benchrnn::onnx
