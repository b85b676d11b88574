// The native backend: this project's own RNN primitive for NVIDIA GPUs.

#include <bit>

#include "benchrnn/module.hpp"
#include "native/layouts.hpp"
#include "native/stack.hpp"

namespace benchrnn::native {
namespace {

constexpr int kAlignment = 16;

// Settles the problem's layouts and its implementation, before any memory is taken.
Implementation negotiate(benchrnn_problem& problem, const benchrnn_host& host) {
  require_support(problem);
  choose_layouts(problem);
  std::string names;
  for (const Implementation& each :
       implementations(problem, chip_of(cuda::use_device(problem.device)))) {
    if (host.select(host.context, each.name.c_str()) != 0) return each;
    names += " " + each.name;
  }
  throw BackendError(BENCHRNN_NOT_SELECTED, "none is selected of:" + names);
}

class Backend {
 public:
  static constexpr uint32_t kFeatures = BENCHRNN_JOINED_STACKS | BENCHRNN_NO_BIAS;

  static std::string describe(const benchrnn_device& wanted) {
    const cuda::Device& device = cuda::use_device(wanted);
    return "native kernels with cuBLASLt " + std::to_string(cublasLtGetVersion()) + " on " +
           cuda::describe(device);
  }

  Backend(benchrnn_problem& problem, const benchrnn_host& host, benchrnn_plan& plan)
      : implementation_(negotiate(problem, host)),
        context_(problem),
        stack_(context_, implementation_) {
    name_implementation(plan, implementation_.name);
    plan.execution = problem.execution;
    plan.alignment = problem.device_pointers != 0 ? kAlignment : 0;
    plan.workspace_bytes = stack_.buffers().workspace_bytes;
    plan.scratch_bytes = stack_.buffers().scratch_bytes;
    plan.backward_keeps_workspace = implementation_.recomputes ? 1 : 0;
  }

  void load(void* const* data) {
    for (int id = 0; id < BENCHRNN_TENSOR_COUNT && context_.problem.device_pointers != 0; ++id) {
      if (std::bit_cast<uintptr_t>(data[id]) % kAlignment == 0) continue;
      throw BackendError(BENCHRNN_FAILED, cuda::tensor_name(static_cast<benchrnn_tensor_id>(id)) +
                                              std::string(" must be aligned to 16 bytes"));
    }
    context_.load(data);
    stack_.load_constants();
  }

  void run(benchrnn_pass pass, double& seconds) {
    seconds = context_.time(
        pass, [&] { pass == BENCHRNN_FORWARD ? stack_.forward() : stack_.backward(); });
  }

  void store() { context_.store(); }

 private:
  Implementation implementation_;
  cuda::DeviceContext context_;
  Stack stack_;
};

}  // namespace
}  // namespace benchrnn::native

const benchrnn_backend* benchrnn_backend_entry() {
  return benchrnn::module<benchrnn::native::Backend>("native");
}
