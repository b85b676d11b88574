#include "driver/host/recorded_backend.hpp"

#include <algorithm>

#include "benchrnn/module.hpp"
#include "benchrnn/two_biases.hpp"
#include "driver/data/recorded.hpp"
#include "driver/host/translate.hpp"

namespace benchrnn {
namespace {

class Recorded {
 public:
  static constexpr uint32_t kFeatures = ~uint32_t{BENCHRNN_OWN_THREADS}, kCells = UINT32_MAX;

  static std::string describe(const benchrnn_device& /*device*/) { return "recorded outputs"; }

  Recorded(benchrnn_problem& problem, const benchrnn_host& /*host*/, benchrnn_plan& plan)
      : problem_(problem), files_(problem.device.library) {
    name_implementation(plan, "recorded");
    plan.execution = problem.execution;
    plan.is_sequential = 1;
    if (has_both_bias_gradients(files_, problem.tensors[BENCHRNN_WEIGHTS_LAYER].dims[3]))
      ask_for_both_bias_gradients(problem);
    narrow_gradients(problem);
  }

  void load(void* const* data) { std::copy_n(data, data_.size(), data_.begin()); }

  void run(benchrnn_pass /*pass*/, double& /*seconds*/) {}

  void store() {
    for (const ref::Tensor tensor : ref::kTensors) {
      ref::View view = to_view(problem_.tensors[index_of(tensor)]);
      if (!view || !is_output(tensor)) continue;
      view.data = static_cast<std::byte*>(data_[index_of(tensor)]);
      const bool adds =
          role_of(tensor) == ref::Role::parameter && problem_.overwrite_gradients == 0;
      read_recorded(files_, tensor, view, adds);
    }
  }

 private:
  // A 16-bit kernel may keep its gradients in that type, or in f32. Their values show which.
  void narrow_gradients(benchrnn_problem& problem) const {
    const benchrnn_type type = problem.tensors[BENCHRNN_SRC_LAYER].type;
    if (element_bytes(type) != 2) return;
    for (const ref::Tensor tensor : ref::kTensors) {
      benchrnn_tensor& it = problem.tensors[index_of(tensor)];
      if (it.rank > 0 && is_gradient(tensor) && is_output(tensor) &&
          is_recorded_in(files_, tensor, ref::Type(type))) {
        it.type = type;
      }
    }
  }

  const benchrnn_problem& problem_;
  DataSet files_;
  std::array<void*, BENCHRNN_TENSOR_COUNT> data_{};
};

}  // namespace

const benchrnn_backend* recorded_backend() { return module<Recorded>("recorded"); }

}  // namespace benchrnn
