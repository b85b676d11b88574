// The cudnn backend: cuDNN's RNN primitives, through the v8 API.

#include <list>
#include <memory>

#include "benchrnn/module.hpp"
#include "benchrnn/two_biases.hpp"
#include "cudnn/call.hpp"

namespace benchrnn::cudnn {
namespace {

void require_support(const benchrnn_problem& problem) {
  if (const auto reason = missing_feature(problem)) {
    throw BackendError(BENCHRNN_UNSUPPORTED, *reason);
  }
  if (const auto reason = missing_type(problem)) {
    throw BackendError(BENCHRNN_UNSUPPORTED_TYPE, *reason);
  }
  if (problem.tensors[BENCHRNN_SRC_LAYER].type == BENCHRNN_BF16 && cudnnGetVersion() < 91300) {
    throw BackendError(BENCHRNN_UNSUPPORTED_TYPE, "bf16 RNNs need cuDNN 9.13");
  }
}

// All of cuDNN's tensors share one type.
void narrow_gradients(benchrnn_problem& problem) {
  for (int id = BENCHRNN_DIFF_SRC_LAYER; id < BENCHRNN_TENSOR_COUNT; ++id) {
    benchrnn_tensor& tensor = problem.tensors[id];
    if (tensor.rank != 0) tensor.type = problem.tensors[BENCHRNN_SRC_LAYER].type;
  }
}

// The problem under one algorithm.
struct Attempt {
  Attempt(const benchrnn_problem& problem, cudnnRNNAlgo_t algorithm, const Composition& composition)
      : context(problem) {
    for (const Coverage& coverage : composition.calls) {
      calls.emplace_back(context, coverage, algorithm);
    }
    if (algorithm != CUDNN_RNN_ALGO_STANDARD || problem.execution == BENCHRNN_GRAPH)
      calls.front().rehearse();
  }

  cuda::DeviceContext context;
  std::list<Call> calls;
};

class Backend {
 public:
  static constexpr uint32_t kFeatures = BENCHRNN_JOINED_STACKS | BENCHRNN_NO_BIAS;

  static std::string describe(const benchrnn_device& wanted) {
    const cuda::Device& device = cuda::use_device(wanted);
    const size_t version = cudnnGetVersion();
    return "cuDNN " + std::to_string(version / 10000) + "." + std::to_string(version / 100 % 100) +
           "." + std::to_string(version % 100) + " on " + cuda::describe(device);
  }

  Backend(benchrnn_problem& problem, const benchrnn_host& host, benchrnn_plan& plan) {
    require_support(problem);
    narrow_gradients(problem);
    if (problem.device_pointers == 0) ask_for_both_bias_gradients(problem);
    name_implementation(plan, choose_algorithm(problem, host));
    plan.execution = problem.execution;
    for (const Call& call : attempt_->calls) {
      plan.workspace_bytes += call.network().reserve_bytes;
      plan.scratch_bytes += call.network().work_bytes;
    }
  }

  void load(void* const* data) {
    attempt_->context.load(data);
    for (Call& call : attempt_->calls) call.pack();
  }

  void run(benchrnn_pass pass, double& seconds) {
    seconds = attempt_->context.time(pass, [&] {
      for (const Call& call : attempt_->calls) {
        pass == BENCHRNN_FORWARD ? call.forward() : call.backward();
      }
    });
  }

  void store() {
    for (const Call& call : attempt_->calls) call.unpack();
    attempt_->context.store();
  }

 private:
  // The persistent algorithms have limits of size and layout that only cuDNN knows, so their
  // refusals are skips. The standard one must take whatever require_support() lets through.
  std::string choose_algorithm(const benchrnn_problem& problem, const benchrnn_host& host) {
    std::string refusals;
    for (const Algorithm& algorithm : kAlgorithms) {
      for (const Composition& composition : compositions(problem)) {
        std::string name = algorithm.name + composition.suffix;
        if (host.select(host.context, name.c_str()) == 0) continue;
        try {
          attempt_ = std::make_unique<Attempt>(problem, algorithm.value, composition);
          return name;
        } catch (const BackendError& error) {
          const bool standard = algorithm.value == CUDNN_RNN_ALGO_STANDARD;
          if (standard || error.status != BENCHRNN_UNIMPLEMENTED) throw;
          refusals += (refusals.empty() ? "" : "; ") + name + " refuses (" + error.what() + ")";
        }
      }
    }
    if (refusals.empty()) throw BackendError(BENCHRNN_NOT_SELECTED, "no algorithm is selected");
    throw BackendError(BENCHRNN_NOT_SELECTED, refusals);
  }

  std::unique_ptr<Attempt> attempt_;
};

}  // namespace
}  // namespace benchrnn::cudnn

const benchrnn_backend* benchrnn_backend_entry() {
  return benchrnn::module<benchrnn::cudnn::Backend>("cudnn");
}
