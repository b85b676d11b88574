// Backward with no src_iter gives a wrong diff_weights_iter.
//
// An omitted src_iter is documented to be zeros, so a run with explicit zeros must agree. And with
// one step, diff_weights_iter = src_iterᵀ · diff_gates must be 0.
#include "vanilla_rnn.hpp"

namespace {

memory diff_weights_iter(memory::dim steps, bool has_src_iter) {
  const VanillaRnn rnn{.steps = steps, .has_src_iter = has_src_iter};
  Tensors tensors = rnn.tensors();
  rnn.train(tensors);
  return tensors.at(DNNL_ARG_DIFF_WEIGHTS_ITER);
}

bool bug_is_present() {
  const float from_explicit =
      largest_difference(diff_weights_iter(4, false), diff_weights_iter(4, true));
  const float from_zero =
      largest_difference(diff_weights_iter(1, false), filled(VanillaRnn::weights(Tag::ldigo)));
  std::printf("4 steps: diff_weights_iter differs by %g from that with src_iter = 0\n",
              from_explicit);
  std::printf("1 step: diff_weights_iter reaches %g, and should be 0\n", from_zero);
  return differs(from_explicit) || differs(from_zero);
}

}  // namespace

int main() { return report(bug_is_present); }
