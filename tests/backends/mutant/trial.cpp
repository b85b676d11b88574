#include "trial.hpp"

#include <cstring>

#include "wrapped_backend.hpp"

namespace test_backend {
namespace {

std::vector<CacheLine> allocate(size_t bytes) {
  return std::vector<CacheLine>((bytes / sizeof(CacheLine)) + 1);
}

struct PrivateHost {
  static PrivateHost& of(void* context) { return *static_cast<PrivateHost*>(context); }

  const benchrnn_host& outer;
  std::vector<std::vector<CacheLine>> memory{};
  benchrnn_host host{this, nullptr,
                     [](void* context, const char* implementation) {
                       const benchrnn_host& outer = of(context).outer;
                       return outer.select(outer.context, implementation);
                     },
                     [](void* context, size_t bytes, benchrnn_tensor_id) -> void* {
                       return of(context).memory.emplace_back(allocate(bytes)).data();
                     }};
};

}  // namespace

Snapshot::Snapshot(const TensorViews& tensors) {
  for (size_t id = 0; id < tensors.size(); ++id) {
    if (!tensors[id]) continue;
    const size_t bytes = benchrnn::span_bytes(tensors[id].layout());
    memory_[id] = allocate(bytes);
    std::memcpy(memory_[id].data(), tensors[id].data(), bytes);
    views_[id] = {tensors[id].layout(), memory_[id].data()};
  }
}

void run_trial(benchrnn_problem problem, const benchrnn_host& host, const Snapshot& tensors) {
  std::array<void*, BENCHRNN_TENSOR_COUNT> data{};
  for (int id = 0; id < BENCHRNN_TENSOR_COUNT; ++id) data[id] = tensors[id].data();
  PrivateHost private_host{host};
  benchrnn_plan plan{};
  double seconds = 0;
  WrappedBackend backend(problem, private_host.host, plan);
  backend.load(data.data());
  backend.run(BENCHRNN_FORWARD, seconds);
  if (problem.purpose == BENCHRNN_GRADIENTS) backend.run(BENCHRNN_BACKWARD, seconds);
  backend.store();
}

}  // namespace test_backend
