// A run of the wrapped backend on private memory, which the driver does not see.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "tensor_view.hpp"

namespace test_backend {

struct alignas(64) CacheLine {
  std::array<std::byte, 64> bytes;
};

// A copy of each tensor's whole span.
class Snapshot {
 public:
  explicit Snapshot(const TensorViews& tensors = {});
  Snapshot(Snapshot&&) = default;
  Snapshot& operator=(Snapshot&&) = default;
  ~Snapshot() = default;

  [[nodiscard]] const TensorViews& views() const { return views_; }
  const TensorView& operator[](int id) const { return views_[id]; }

 private:
  std::array<std::vector<CacheLine>, BENCHRNN_TENSOR_COUNT> memory_;
  TensorViews views_;
};

// Runs every pass of the problem. `host` only chooses the implementation.
void run_trial(benchrnn_problem problem, const benchrnn_host& host, const Snapshot& tensors);

}  // namespace test_backend
