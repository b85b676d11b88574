// AUGRU's and LBR AUGRU's gradients are not the derivatives of their own forward pass.
//
// diff_dst_layer is 1, so each gradient must equal the central difference of the sum of dst_layer.
// At attention 0, where the cell is a GRU, all but diff_attention do.
#include <array>
#include <numeric>

#include "augru.hpp"

namespace {

struct Probe {
  const char* name;
  int input, gradient;
  memory::dim element;
};

constexpr auto probes = std::to_array<Probe>({
    {"diff_src_iter[0]", DNNL_ARG_SRC_ITER, DNNL_ARG_DIFF_SRC_ITER, 0},
    {"diff_bias[candidate][0]", DNNL_ARG_BIAS, DNNL_ARG_DIFF_BIAS, 2 * VanillaAugru::channels},
    {"diff_attention[0]", DNNL_ARG_AUGRU_ATTENTION, DNNL_ARG_DIFF_AUGRU_ATTENTION, 0},
});

float central_difference(const dnnl::primitive_desc& forward, Tensors& tensors, float& input) {
  constexpr float step = 0.01F;
  const float centre = input;
  const auto loss_at = [&](float value) {
    input = value;
    execute(forward, tensors);
    const std::span<float> outputs = elements(tensors.at(DNNL_ARG_DST_LAYER));
    return std::accumulate(outputs.begin(), outputs.end(), 0.F);
  };
  const float rise = loss_at(centre + step) - loss_at(centre - step);
  input = centre;
  return rise / (2 * step);
}

template <class Cell>
bool is_wrong(const char* name, float attention) {
  const Cell cell;
  Tensors tensors = cell.tensors();
  tensors[DNNL_ARG_AUGRU_ATTENTION] = filled(cell.attention(), attention);
  execute(cell.forward(), tensors);
  execute(cell.backward(), tensors);
  bool wrong = false;
  for (const Probe& probe : probes) {
    const float got = elements(tensors.at(probe.gradient))[probe.element];
    const float expected = central_difference(cell.forward(), tensors,
                                              elements(tensors.at(probe.input))[probe.element]);
    std::printf("%s, attention %g: %s is %.4f, the finite difference %.4f\n", name, attention,
                probe.name, got, expected);
    wrong = wrong || differs(got - expected);
  }
  return wrong;
}

bool bug_is_present() {
  const std::array wrong{is_wrong<VanillaAugru>("AUGRU", 0), is_wrong<VanillaAugru>("AUGRU", 0.5F),
                         is_wrong<LbrAugru>("LBR AUGRU", 0.5F)};
  return std::ranges::count(wrong, true) > 0;
}

}  // namespace

int main() { return report(bug_is_present); }
