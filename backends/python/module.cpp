// The backend behind --backend=FILE.py:NAME. It hands each call on to a Python process.
#include "benchrnn/module.hpp"

#include <omp.h>

#include <map>
#include <optional>

#include "backends/python/connection.hpp"
#include "backends/python/shared_tensors.hpp"
#include "benchrnn/two_biases.hpp"

namespace benchrnn::python {
namespace {

void require(bool holds, const char* reason) {
  if (!holds) throw BackendError(BENCHRNN_UNSUPPORTED, reason);
}

Json target_of(const benchrnn_device& device) {
  require(device.library != nullptr, "name a kernel as --backend=FILE.py:NAME");
  return {
      {"kernel", device.library},
      {"device", device.engine == BENCHRNN_CPU ? "cpu" : "cuda:" + std::to_string(device.index)}};
}

// Its `name`, its `library`, and `is_module` if it has PyTorch's interface.
const Json& kernel_of(const benchrnn_device& device) {
  static std::map<Json, Json> kernels;
  const Json target = target_of(device);
  if (!kernels.contains(target))
    kernels[target] = Connection::current()->ask({{"do", "describe"}, {"target", target}});
  return kernels[target];
}

// In the words of the command line.
Json to_json(const benchrnn_problem& problem) {
  constexpr std::array kCells{"VANILLA_RNN", "VANILLA_LSTM",  "VANILLA_GRU",
                              "LBR_GRU",     "VANILLA_AUGRU", "LBR_AUGRU"};
  constexpr std::array kActivations{"RELU", "TANH", "LOGISTIC"};
  constexpr std::array kDirections{"left2right", "right2left", "concat", "sum"};
  constexpr std::array kPurposes{"FWD_I", "FWD_D", "BWD_DW"};
  constexpr std::array kMaths{"strict", "tf32", "f16", "bf16", "any"};
  return {{"alg", kCells.at(problem.cell)},
          {"activation", kActivations.at(problem.activation)},
          {"alpha", problem.relu_slope},
          {"direction", kDirections.at(problem.direction)},
          {"stack", problem.stack == BENCHRNN_JOINED ? "joined" : "apart"},
          {"prop", kPurposes.at(problem.purpose)},
          {"fpmath", kMaths.at(problem.math)},
          {"lengths",
           problem.lengths == nullptr ? Json() : Json(std::span(problem.lengths, problem.batch))},
          {"adds_gradients",
           problem.purpose == BENCHRNN_GRADIENTS && problem.overwrite_gradients == 0}};
}

// A module has two biases, and one type for all its tensors.
void adapt_to_module(benchrnn_problem& problem) {
  ask_for_both_bias_gradients(problem);
  for (int id = BENCHRNN_DIFF_SRC_LAYER; id < BENCHRNN_TENSOR_COUNT; ++id) {
    benchrnn_tensor& tensor = problem.tensors[id];
    if (tensor.rank != 0) tensor.type = problem.tensors[BENCHRNN_SRC_LAYER].type;
  }
}

class Backend {
 public:
  static constexpr uint32_t kFeatures = BENCHRNN_JOINED_STACKS | BENCHRNN_NO_BIAS;

  static std::string describe(const benchrnn_device& device) {
    return kernel_of(device).at("library");
  }

  Backend(benchrnn_problem& problem, const benchrnn_host& host, benchrnn_plan& plan) {
    require(problem.quantization.weight_scale_count == 0, "a Python kernel takes no int8");
    require(problem.linear == 0, "a Python kernel has no --skip-nonlinear");
    require(problem.cache == BENCHRNN_WARM, "a Python kernel's tensors cannot be evicted");
    const Json& kernel = kernel_of(problem.device);
    const std::string name = kernel.at("name");
    if (host.select(host.context, name.c_str()) == 0) throw BackendError(BENCHRNN_NOT_SELECTED, "");
    name_implementation(plan, name);
    const bool is_module = kernel.at("is_module");
    if (is_module) adapt_to_module(problem);
    const SharedTensors& tensors = tensors_.emplace(problem, is_module);
    plan.copy_bytes = kCopies * tensors.bytes();
    // Atomic additions and autotuning are both common.
    plan.varies_between_runs = 1;
    plan.rounds_gradients_by_step = 1;
    instance_ = connection_
                    ->ask({{"do", "create"},
                           {"target", target_of(problem.device)},
                           {"problem", to_json(problem)},
                           {"tensors", tensors.description()},
                           {"threads", omp_get_max_threads()}})
                    .at("instance");
  }
  Backend(const Backend&) = delete;
  ~Backend() { connection_->tell({{"do", "destroy"}, {"instance", instance_}}); }

  void load(void* const* data) {
    tensors_->load(data);
    ask("load");
  }

  void run(benchrnn_pass pass, double& seconds) {
    seconds = ask(pass == BENCHRNN_FORWARD ? "forward" : "backward").at("seconds");
  }

  void store() {
    ask("store");
    tensors_->store();
  }

 private:
  // The shared one, the one that the kernel is given, and the one that shows damage to that.
  static constexpr uint64_t kCopies = 3;

  Json ask(const char* action) {
    return connection_->ask(
        {{"do", action}, {"instance", instance_}, {"threads", omp_get_max_threads()}});
  }

  std::shared_ptr<Connection> connection_ = Connection::current();
  std::optional<SharedTensors> tensors_;
  int64_t instance_ = 0;
};

}  // namespace
}  // namespace benchrnn::python

const benchrnn_backend* benchrnn_backend_entry() {
  return benchrnn::module<benchrnn::python::Backend>("python");
}
