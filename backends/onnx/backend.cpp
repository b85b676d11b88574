// The backend of every ONNX runtime. load() builds the model around the weights and opens it, so
// run() is the runtime's inference call and nothing else.
#include <omp.h>

#include <algorithm>
#include <map>
#include <utility>

#include "backends/onnx/runtime.hpp"
#include "benchrnn/module.hpp"

namespace benchrnn::onnx {
namespace {

// A runtime is never destroyed: its threads may outlive the module's globals.
Runtime& runtime_for(const benchrnn_device& device) {
  static std::map<std::string, Runtime*> loaded;
  if (device.engine != BENCHRNN_CPU) throw BackendError(BENCHRNN_UNSUPPORTED, "it runs on the CPU");
  Runtime*& runtime = loaded[device.library == nullptr ? "" : device.library];
  if (runtime == nullptr) runtime = load_runtime(device.library).release();
  return *runtime;
}

// A small problem with the same type and attributes. Every runtime should take the states, the
// bias, the lengths and any direction, so a refusal of those is a failure.
benchrnn_problem probe_for(benchrnn_problem problem) {
  problem.steps = problem.batch = 2;
  problem.input_channels = problem.state_channels = problem.hidden_channels = 2;
  problem.lengths = nullptr;
  if (problem.has_functions == 0) problem.direction = BENCHRNN_LEFT_TO_RIGHT;
  for (const auto id : {BENCHRNN_SRC_ITER, BENCHRNN_SRC_ITER_C, BENCHRNN_BIAS, BENCHRNN_DST_ITER,
                        BENCHRNN_DST_ITER_C}) {
    problem.tensors[id].rank = 0;
  }
  return problem;
}

// Why the runtime refuses the problem's probe; empty if it takes it. Only the runtime decides, so a
// node that it accepts and then computes wrongly is never skipped.
const std::string& refusal_of(Runtime& runtime, const benchrnn_problem& problem, Shapes shapes) {
  static std::map<std::pair<Runtime*, std::string>, std::string> refusals;
  const auto [entry, is_new] =
      refusals.try_emplace({&runtime, node_model(probe_for(problem), shapes, nullptr)});
  try {
    if (is_new) runtime.open(entry->first.second, 1);
  } catch (const std::runtime_error& error) {
    entry->second = std::string("the runtime refuses the node: ") + error.what();
  }
  return entry->second;
}

class NodeBackend {
 public:
  static constexpr uint32_t kFeatures =
      BENCHRNN_NO_BIAS | BENCHRNN_CLIP | BENCHRNN_FUNCTIONS | BENCHRNN_OWN_THREADS;
  static constexpr uint32_t kCells = 1 << BENCHRNN_RNN | 1 << BENCHRNN_LSTM | 1 << BENCHRNN_GRU |
                                     1 << BENCHRNN_LBR_GRU | 1 << BENCHRNN_COUPLED_LSTM;

  static std::string describe(const benchrnn_device& device) {
    return runtime_for(device).description;
  }

  NodeBackend(benchrnn_problem& problem, const benchrnn_host& host, benchrnn_plan& plan)
      : problem_(problem), host_(host), runtime_(runtime_for(problem.device)) {
    require_one_node(problem);
    if (problem.cache != BENCHRNN_WARM)
      throw BackendError(BENCHRNN_UNSUPPORTED, "--cold-cache cannot reach the runtime's weights");
    const Implementation& chosen = choose();
    shapes_ = chosen.shapes;
    name_implementation(plan, chosen.name);
    ports_ = ports_of(problem);
    for (const Port& port : ports_) plan.copy_bytes += port.bytes();
    // While a model is built and opened, its weights exist about four times.
    for (const auto id : {BENCHRNN_WEIGHTS_LAYER, BENCHRNN_WEIGHTS_ITER})
      plan.copy_bytes += 4 * span_bytes(problem.tensors[id]);
  }

  void load(void* const* data) {
    session_.reset();
    std::copy_n(data, data_.size(), data_.begin());
    for (Port& port : ports_) {
      port.data = host_.allocate(host_.context, port.bytes(), port.tensor);
      if (port.data == nullptr) throw std::bad_alloc();
      if (port.is_output) {
        poison_ = *static_cast<char*>(port.data);
        continue;
      }
      port.gather(port.tensor == BENCHRNN_TENSOR_COUNT ? problem_.lengths : data[port.tensor]);
    }
    open();
  }

  void run(benchrnn_pass /*pass*/, double& /*seconds*/) {
    // A session's threads are fixed when it is opened, and only the first run shows --ctx-exe.
    if (const int wanted = available_threads(); std::exchange(threads_, wanted) != wanted) open();
    session_->run();
  }

  // Closing the session also ends its threads.
  void store() {
    session_.reset();
    for (const Port& port : ports_) {
      if (port.tensor == BENCHRNN_DST_LAYER) require_written(port);
      if (port.is_output) port.scatter(data_[port.tensor]);
    }
  }

 private:
  static int available_threads() { return std::min(omp_get_max_threads(), omp_get_thread_limit()); }

  const Implementation& choose() {
    std::string refusal;
    for (const Implementation& implementation : runtime_.implementations) {
      if (host_.select(host_.context, implementation.name) == 0) continue;
      refusal = refusal_of(runtime_, problem_, implementation.shapes);
      if (refusal.empty()) return implementation;
    }
    throw BackendError(refusal.empty() ? BENCHRNN_NOT_SELECTED : BENCHRNN_UNSUPPORTED, refusal);
  }

  // OpenVINO may drop an error, and then crash in the next case: see docs/onnx-bugs.md.
  void require_written(const Port& output) const {
    const std::string_view bytes(static_cast<const char*>(output.data), output.bytes());
    if (bytes.find_first_not_of(poison_) == std::string_view::npos)
      throw BackendError(BENCHRNN_BROKEN, "the runtime reported no error, and wrote no output");
  }

  void open() {
    session_.reset();
    session_ = runtime_.open(node_model(problem_, shapes_, data_.data()), threads_);
    session_->bind(ports_);
  }

  const benchrnn_problem& problem_;
  const benchrnn_host& host_;
  Runtime& runtime_;
  Shapes shapes_{};
  int threads_ = available_threads();
  char poison_ = 0;  // each byte of the outputs, until they are written
  std::vector<Port> ports_;
  std::array<void*, BENCHRNN_TENSOR_COUNT> data_{};
  std::unique_ptr<Session> session_;
};

}  // namespace
}  // namespace benchrnn::onnx

const benchrnn_backend* benchrnn_backend_entry() {
  return benchrnn::module<benchrnn::onnx::NodeBackend>(benchrnn::onnx::kBackendName);
}
