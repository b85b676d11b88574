#include "kernel.hpp"

namespace test_backend {

Kernel::Kernel(const benchrnn_problem& problem, const Variant& variant, const Bug* bug, Draw draw)
    : problem_(problem),
      overwrites_gradients_(problem.overwrite_gradients != 0),
      bug_(bug, problem_, draw),
      arithmetic_{problem_, variant, bug_} {
  if (bug_.acts(Hook::fixed_scale)) problem_.quantization.data_scale = 63;
  if (bug_.acts(Hook::fixed_shift)) problem_.quantization.data_shift = 64;
}

void Kernel::load(const TensorViews& tensors, void* workspace) {
  tensors_ = tensors;
  workspace_ = Workspace(workspace);
  problem_.overwrite_gradients = static_cast<int32_t>(overwrites_gradients_);
  if (!bug_.acts(Hook::unzeroed_state)) final_states_.clear();
  const bool caches = bug_.acts(Hook::cached_weights) || bug_.acts(Hook::cached_backward_weights) ||
                      bug_.acts(Hook::cached_bias);
  if (caches && !first_load_) first_load_.emplace(tensors);
}

void Kernel::run(benchrnn_pass pass) {
  const TensorViews tensors = tensors_for(pass);
  Grid grid(arithmetic_, tensors, workspace_, final_states_);
  if (pass == BENCHRNN_FORWARD) {
    grid.forward();
    return;
  }
  grid.backward();
  if (bug_.acts(Hook::uncleared_gradients)) problem_.overwrite_gradients = 0;
}

TensorViews Kernel::tensors_for(benchrnn_pass pass) const {
  TensorViews tensors = tensors_;
  if (bug_.acts(Hook::cached_weights) ||
      (bug_.acts(Hook::cached_backward_weights) && pass == BENCHRNN_BACKWARD)) {
    for (const int id : {BENCHRNN_WEIGHTS_LAYER, BENCHRNN_WEIGHTS_ITER}) {
      tensors[id] = (*first_load_)[id];
    }
  }
  if (bug_.acts(Hook::cached_bias)) tensors[BENCHRNN_BIAS] = (*first_load_)[BENCHRNN_BIAS];
  return tensors;
}

}  // namespace test_backend
