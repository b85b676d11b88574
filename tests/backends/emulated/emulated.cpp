// A plain CPU kernel that rounds where low-precision kernels do, so that their thresholds can be
// tested on any host. "emulated:wide" keeps gradients in f32, as oneDNN does. "emulated:narrow"
// keeps them in the problem's 16-bit type, as cuDNN does.
#include <string>

#include "benchrnn/module.hpp"
#include "grid.hpp"
#include "tensor_view.hpp"
#include "workspace.hpp"

namespace test_backend {
namespace {

using benchrnn::BackendError;

void check_support(const benchrnn_problem& problem) {
  const bool has_int8 = (problem.cell == BENCHRNN_LSTM || problem.cell == BENCHRNN_GRU) &&
                        problem.purpose == BENCHRNN_INFERENCE;
  if (is_int8(problem) && !has_int8) {
    throw BackendError(BENCHRNN_UNSUPPORTED, "int8 is for LSTM and GRU inference only");
  }
}

void narrow_gradients(benchrnn_problem& problem) {
  const benchrnn_type type = problem.tensors[BENCHRNN_SRC_LAYER].type;
  if (type != BENCHRNN_BF16 && type != BENCHRNN_F16) return;
  for (int id = BENCHRNN_DIFF_SRC_LAYER; id < BENCHRNN_TENSOR_COUNT; ++id) {
    if (problem.tensors[id].rank > 0) problem.tensors[id].type = type;
  }
}

void* allocate(const benchrnn_host& host, size_t bytes) {
  if (bytes == 0) return nullptr;
  void* memory = host.allocate(host.context, bytes, BENCHRNN_TENSOR_COUNT);
  if (memory == nullptr) throw BackendError(BENCHRNN_OUT_OF_MEMORY, "no room for the workspace");
  return memory;
}

class Emulated {
 public:
  static std::string describe(const benchrnn_device& device) {
    if (device.engine != BENCHRNN_CPU) {
      throw BackendError(BENCHRNN_UNSUPPORTED, "the emulated kernel needs --engine=cpu");
    }
    return "emulated kernel in float arithmetic";
  }

  Emulated(benchrnn_problem& problem, const benchrnn_host& host, benchrnn_plan& plan)
      : problem_(problem), host_(host) {
    check_support(problem);
    const auto chosen = [&](const char* name) {
      benchrnn::name_implementation(plan, name);
      return host.select(host.context, name) != 0;
    };
    if (!chosen("emulated:wide")) {
      if (!chosen("emulated:narrow")) {
        throw BackendError(BENCHRNN_NOT_SELECTED, "neither emulated:wide nor emulated:narrow");
      }
      narrow_gradients(problem);
    }
    plan.workspace_bytes = Workspace::bytes(problem);
    plan.backward_keeps_workspace = 1;
  }

  void load(void* const* data) {
    tensors_ = view_tensors(problem_, data);
    workspace_ = Workspace(allocate(host_, Workspace::bytes(problem_)));
  }

  void run(benchrnn_pass pass, double& /*seconds*/) {
    Grid grid(problem_, tensors_, workspace_);
    if (pass == BENCHRNN_FORWARD) {
      grid.forward();
    } else {
      grid.backward();
    }
  }

  void store() {}  // the kernel works in place

 private:
  const benchrnn_problem& problem_;
  const benchrnn_host& host_;
  TensorViews tensors_;
  Workspace workspace_;
};

}  // namespace
}  // namespace test_backend

const benchrnn_backend* benchrnn_backend_entry() {
  return benchrnn::module<test_backend::Emulated>("emulated");
}
