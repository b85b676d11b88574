// The wrapped backend as a fault sees it, and the table of faults.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "wrapped_backend.hpp"

namespace test_backend {

struct Subject {
  [[nodiscard]] std::span<std::byte> bytes(int id) const {
    return {static_cast<std::byte*>(data.at(id)), benchrnn::span_bytes(problem.tensors[id])};
  }

  const benchrnn_problem& problem;
  WrappedBackend wrapped;
  std::array<void*, BENCHRNN_TENSOR_COUNT> data{};
  int64_t loads = 0, runs = 0;  // finished ones; `runs` starts again at each load
  std::vector<std::byte> kept;
  std::vector<benchrnn_pass> pending;
};

// Each member replaces that call.
struct Fault {
  std::string_view name;
  void (*run)(Subject&, benchrnn_pass, double& seconds) =
      [](Subject& it, benchrnn_pass pass, double& seconds) { it.wrapped.run(pass, seconds); };
  void (*load)(Subject&) = [](Subject& it) { it.wrapped.load(it.data.data()); };
  void (*store)(Subject&) = [](Subject& it) { it.wrapped.store(); };
};

// The first kMixedFaults of them end the process.
std::span<const Fault> all_faults();
inline constexpr int kMixedFaults = 4;

}  // namespace test_backend
