// AUGRU accepts an ntc attention tensor, and reads it as tnc.
//
// Two runs on the same values, one tnc and one ntc, must agree.
#include "augru.hpp"

namespace {

memory dst_layer(Tag attention_layout) {
  const VanillaAugru cell{.steps = 2, .batch = 3, .attention_layout = attention_layout};
  const memory attention = varied(f32({cell.steps, cell.batch, 1}, Tag::tnc), 6);
  for (float& value : elements(attention)) value += 0.5F;
  Tensors tensors = cell.tensors();
  tensors[DNNL_ARG_AUGRU_ATTENTION] = reordered(attention, cell.attention());
  execute(cell.forward(), tensors);
  return tensors.at(DNNL_ARG_DST_LAYER);
}

bool bug_is_present() {
  const float difference = largest_difference(dst_layer(Tag::tnc), dst_layer(Tag::ntc));
  std::printf("dst_layer differs by %g between tnc and ntc attention\n", difference);
  return differs(difference);
}

}  // namespace

int main() { return report(bug_is_present); }
