// A Protocol Buffers message, read where it lies. The protobuf library would copy every weight of
// a model, and be loaded into each worker beside the runtimes' own.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "backends/onnx/schema.hpp"

namespace benchrnn::onnx {

// Throws a UsageError that says what is wrong with the model.
[[noreturn]] void refuse_damaged(std::string_view what);

// Each call scans the message's own fields, and throws a UsageError if they are malformed.
struct Message {
  std::string_view bytes;

  [[nodiscard]] bool has(int field) const;
  // An absent field is empty, or has the given value.
  [[nodiscard]] std::string_view text(int field) const;
  [[nodiscard]] Message message(int field) const { return {text(field)}; }
  [[nodiscard]] int64_t integer(int field, int64_t absent = 0) const;

  // Of repeated fields, packed or not.
  [[nodiscard]] std::vector<std::string_view> texts(int field) const;
  [[nodiscard]] std::vector<Message> messages(int field) const;
  [[nodiscard]] std::vector<int64_t> integers(int field) const;
  // `Real` is float or double.
  template <class Real>
  [[nodiscard]] std::vector<Real> reals(int field) const;
};

}  // namespace benchrnn::onnx
