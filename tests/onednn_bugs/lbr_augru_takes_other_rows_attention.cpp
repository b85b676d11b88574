// LBR AUGRU's forward gives some batch rows the attention of other rows.
//
// With zero weights and bias the update gate is 1/2 and the candidate is 0, so from a state of 1
// each row's output is (1 - its attention) / 2.
#include "augru.hpp"

namespace {

bool is_wrong(memory::dim batch) {
  const LbrAugru cell{.batch = batch};
  Tensors tensors = cell.tensors();
  tensors[DNNL_ARG_SRC_ITER] = filled(cell.state(), 1.F);
  tensors[DNNL_ARG_WEIGHTS_LAYER] = filled(LbrAugru::weights(Tag::ldigo));
  tensors[DNNL_ARG_WEIGHTS_ITER] = filled(LbrAugru::weights(Tag::ldigo));
  tensors[DNNL_ARG_BIAS] = filled(LbrAugru::bias());
  const std::span<float> attention = elements(tensors.at(DNNL_ARG_AUGRU_ATTENTION));
  for (memory::dim row = 0; row < batch; ++row) {
    attention[row] = static_cast<float>(row) / static_cast<float>(batch);
  }
  const auto forward = cell.forward(dnnl::prop_kind::forward_inference);
  execute(forward, tensors);
  for (memory::dim row = 0; row < batch; ++row) {
    const float got = elements(tensors.at(DNNL_ARG_DST_LAYER))[row * LbrAugru::channels];
    const float expected = (1 - attention[row]) / 2;
    if (!differs(got - expected)) continue;
    std::printf("%s, batch %d: row %d is %g, and should be %g\n", forward.impl_info_str(),
                static_cast<int>(batch), static_cast<int>(row), got, expected);
    return true;
  }
  return false;
}

// Whether the batch is split into blocks depends on its size and on the number of threads.
bool bug_is_present() {
  return std::ranges::any_of(memory::dims{8, 16, 32, 64, 128, 256}, is_wrong);
}

}  // namespace

int main() { return report(bug_is_present); }
