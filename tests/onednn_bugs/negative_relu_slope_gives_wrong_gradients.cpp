// With a negative ReLU slope, backward uses a slope of 1 for negative inputs.
//
// With zero weights and a bias of -1, each output is slope · (-1). With a diff_dst_layer of 1, each
// of the 3 rows adds the slope to diff_bias.
#include "vanilla_rnn.hpp"

namespace {

bool is_wrong(float slope) {
  const VanillaRnn rnn{.activation = dnnl::algorithm::eltwise_relu, .slope = slope};
  Tensors tensors = rnn.tensors();
  tensors[DNNL_ARG_WEIGHTS_LAYER] = filled(VanillaRnn::weights(Tag::ldigo));
  tensors[DNNL_ARG_BIAS] = filled(VanillaRnn::bias(), -1.F);
  tensors[DNNL_ARG_DIFF_DST_LAYER] = filled(rnn.data(), 1.F);
  rnn.train(tensors);
  const float got = elements(tensors.at(DNNL_ARG_DIFF_BIAS))[0];
  const float expected = slope * VanillaRnn::batch;
  std::printf("slope %+g: dst_layer is %g; diff_bias is %g, and should be %g\n", slope,
              elements(tensors.at(DNNL_ARG_DST_LAYER))[0], got, expected);
  return differs(got - expected);
}

bool bug_is_present() {
  is_wrong(0.5F);  // for comparison
  return is_wrong(-0.5F);
}

}  // namespace

int main() { return report(bug_is_present); }
