// A plain CPU kernel that rounds where low-precision kernels do, so that their thresholds can be
// tested on any host. "emulated:wide" keeps gradients in f32, as oneDNN does. "emulated:narrow"
// keeps them in the problem's 16-bit type, as cuDNN does.
//
// BENCHRNN_EMULATED          A correct variant: choices from variant.cpp joined by '+', or "mixed",
//                            which draws them from the problem. The implementation's name has them.
// BENCHRNN_EMULATED_BUG      A bug from bugs.cpp. "list" makes describe() give the names.
// BENCHRNN_EMULATED_SEED     Of "mixed", and of the bug's place.
// BENCHRNN_EMULATED_MEASURE  With 1, a case fails at once, and the reason says how large the bug
// is.
#include <algorithm>
#include <optional>
#include <stdexcept>
#include <string>

#include "benchrnn/layer_by_layer.hpp"
#include "kernel.hpp"
#include "measure.hpp"
#include "settings.hpp"
#include "tensor_view.hpp"
#include "workspace.hpp"

namespace test_backend {
namespace {

using benchrnn::BackendError;

void check_support(const benchrnn_problem& problem) {
  if (is_int8(problem) && (problem.clip != 0 || problem.has_functions != 0))
    throw BackendError(BENCHRNN_UNSUPPORTED, "int8 takes no clip or functions");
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

Draw draw_for(const std::string& purpose, const benchrnn_problem& problem) {
  return {text_setting("BENCHRNN_EMULATED_SEED") + purpose, problem};
}

Variant chosen_variant(const benchrnn_problem& problem) {
  return Variant::parse(text_setting("BENCHRNN_EMULATED"), draw_for("variant", problem));
}

// Null for none.
const Bug* chosen_bug() {
  const std::string name = text_setting("BENCHRNN_EMULATED_BUG");
  if (name.empty() || name == "none") return nullptr;
  const auto found = std::ranges::find(all_bugs(), name, &Bug::name);
  if (found != all_bugs().end()) return &*found;
  throw std::runtime_error("BENCHRNN_EMULATED_BUG='" + name +
                           "' names no bug; 'list' gives the names");
}

std::string bug_names() {
  std::string names;
  for (const Bug& bug : all_bugs()) names.append(names.empty() ? "" : " ").append(bug.name);
  return names;
}

class Emulated {
 public:
  static constexpr uint32_t kFeatures = BENCHRNN_NO_BIAS | BENCHRNN_CLIP | BENCHRNN_FUNCTIONS;
  static constexpr uint32_t kCells = (2U << BENCHRNN_COUPLED_LSTM) - 1;

  static std::string describe(const benchrnn_device& device) {
    if (device.engine != BENCHRNN_CPU) {
      throw BackendError(BENCHRNN_UNSUPPORTED, "the emulated kernel needs --engine=cpu");
    }
    if (text_setting("BENCHRNN_EMULATED_BUG") == "list") return bug_names();
    chosen_variant({});  // a misspelt one stops the run here
    const Bug* bug = chosen_bug();
    return "emulated kernel in float arithmetic" +
           (bug == nullptr ? "" : ", with " + std::string(bug->name));
  }

  Emulated(benchrnn_problem& problem, const benchrnn_host& host, benchrnn_plan& plan)
      : problem_(problem), host_(host) {
    check_support(problem);
    if (bug_ != nullptr && !bug_->applies(problem)) {
      throw BackendError(BENCHRNN_UNSUPPORTED, "the bug does not apply");
    }
    const auto chosen = [&](const char* name) {
      benchrnn::name_implementation(plan, name + variant_.suffix());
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
    kernel_.emplace(problem, variant_, bug_, place_);
  }

  void load(void* const* data) {
    const TensorViews tensors = view_tensors(problem_, data);
    if (bug_ != nullptr && number_setting("BENCHRNN_EMULATED_MEASURE", 0) != 0) {
      const Effect effect = measure_bug(problem_, tensors, variant_, *bug_, place_);
      throw BackendError(BENCHRNN_FAILED, effect.describe());
    }
    kernel_->load(tensors, allocate(host_, Workspace::bytes(problem_)));
  }

  void run(benchrnn_pass pass, double& /*seconds*/) { kernel_->run(pass); }

  void store() {}  // the kernel works in place

 private:
  const benchrnn_problem& problem_;
  const benchrnn_host& host_;
  Variant variant_ = chosen_variant(problem_);
  const Bug* bug_ = chosen_bug();
  Draw place_ = draw_for(text_setting("BENCHRNN_EMULATED_BUG"), problem_);
  std::optional<Kernel> kernel_;
};

}  // namespace
}  // namespace test_backend

const benchrnn_backend* benchrnn_backend_entry() {
  return benchrnn::module<benchrnn::LayerByLayer<test_backend::Emulated>>("emulated");
}
