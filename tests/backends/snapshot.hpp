// Private copies of a problem's tensors, which the driver does not see.
#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <vector>

#include "tensor_view.hpp"

namespace test_backend {

struct alignas(64) CacheLine {
  std::array<std::byte, 64> bytes;
};

inline std::vector<CacheLine> cache_lines(size_t bytes) {
  return std::vector<CacheLine>((bytes / sizeof(CacheLine)) + 1);
}

// A copy of each tensor's whole span.
class Snapshot {
 public:
  explicit Snapshot(const TensorViews& tensors = {}) {
    for (size_t id = 0; id < tensors.size(); ++id) {
      if (!tensors[id]) continue;
      const size_t bytes = benchrnn::span_bytes(tensors[id].layout());
      memory_[id] = cache_lines(bytes);
      std::memcpy(memory_[id].data(), tensors[id].data(), bytes);
      views_[id] = {tensors[id].layout(), memory_[id].data()};
    }
  }
  Snapshot(Snapshot&&) = default;
  Snapshot& operator=(Snapshot&&) = default;
  ~Snapshot() = default;

  [[nodiscard]] const TensorViews& views() const { return views_; }
  const TensorView& operator[](int id) const { return views_[id]; }

 private:
  std::array<std::vector<CacheLine>, BENCHRNN_TENSOR_COUNT> memory_;
  TensorViews views_;
};

}  // namespace test_backend
