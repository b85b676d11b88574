// AUGRU's forward, where brgemm computes it, gives some batch rows the attention of other rows.
//
// With zero weights and bias the update gate is 1/2 and the candidate is 0, so from a state of 1
// each row's output is (1 - its attention) / 2.
#include "augru.hpp"

namespace {

template <class Cell, Type type>
bool is_wrong(memory::dim batch) {
  const Cell cell{.batch = batch};
  Tensors tensors = cell.tensors();
  tensors[DNNL_ARG_SRC_ITER] = filled(cell.state(), 1.F);
  tensors[DNNL_ARG_WEIGHTS_LAYER] = filled(Cell::weights(Tag::ldigo));
  tensors[DNNL_ARG_WEIGHTS_ITER] = filled(Cell::weights(Tag::ldigo));
  tensors[DNNL_ARG_BIAS] = filled(Cell::bias());
  const std::span<float> attention = elements(tensors.at(DNNL_ARG_AUGRU_ATTENTION));
  for (memory::dim row = 0; row < batch; ++row) {
    attention[row] = static_cast<float>(row) / static_cast<float>(batch);
  }
  const auto forward = cell.forward(dnnl::prop_kind::forward_inference, type);
  execute(forward, tensors);
  for (memory::dim row = 0; row < batch; ++row) {
    const float got = elements(tensors.at(DNNL_ARG_DST_LAYER))[row * Cell::channels];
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
  const memory::dims batches{8, 16, 32, 64, 128, 256};
  std::puts("LBR AUGRU in f32:");
  const bool in_lbr = std::ranges::any_of(batches, is_wrong<LbrAugru, Type::f32>);
  try {
    std::puts("AUGRU in bf16:");
    return std::ranges::any_of(batches, is_wrong<VanillaAugru, Type::bf16>) || in_lbr;
  } catch (const dnnl::error&) {
    std::puts("refused");
    return in_lbr;
  }
}

}  // namespace

int main() { return report(bug_is_present); }
