#include "trial.hpp"

#include "wrapped_backend.hpp"

namespace test_backend {
namespace {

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
                       return of(context).memory.emplace_back(cache_lines(bytes)).data();
                     }};
};

}  // namespace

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
