// What a model says of one of its tensors before it runs.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "backends/onnx/schema.hpp"

namespace benchrnn::onnx {

using Dims = std::vector<int64_t>;
inline constexpr int64_t kOpen = -1;  // a dynamic size: the model does not fix it
inline constexpr int64_t kMostAxes = 64;

struct Value;
using ValuePointer = std::shared_ptr<const Value>;

struct Value {
  DataType type = DataType::undefined;
  std::optional<Dims> dims;  // nothing if even the rank is unknown
  // A constant's element, by its row-major index; empty for any other value. Elements are worked
  // out as they are read, so a constant takes no memory. It may be called on several threads.
  std::function<double(int64_t)> at;
  int64_t cost = 1;       // the operators that `at` goes through
  bool is_zeros = false;  // whatever its shape turns out to be
  ValuePointer repeated;  // the constant that it is a broadcast of, to a shape that is open

  [[nodiscard]] bool is_constant() const { return at != nullptr; }
  [[nodiscard]] int64_t rank() const { return dims ? std::ssize(*dims) : kOpen; }
  // kOpen unless the value has that rank.
  [[nodiscard]] int64_t size(size_t axis, int64_t expected_rank) const {
    return rank() == expected_rank ? (*dims)[axis] : kOpen;
  }
};

// The number of elements; nothing if a size is open, or the number is over 2^48.
inline std::optional<int64_t> count_of(const Dims& dims) {
  int64_t count = 1;
  int64_t bound = 1;  // leaves out the zeros, so that no partial product can overflow
  for (const int64_t size : dims) {
    if (size < 0 || size > (int64_t{1} << 48) / bound) return std::nullopt;
    count *= size;
    bound *= size == 0 ? 1 : size;
  }
  return count;
}

}  // namespace benchrnn::onnx
