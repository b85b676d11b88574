// With AVX-512, a GRU takes a bf16 or f16 bias from the wrong channels.
//
// With zero weights the candidate is 0, so from a state of 1 each output is the logistic function
// of its channel's update bias. The biases are exact in every type.
#include "rnn_tensors.hpp"

namespace {

constexpr memory::dim channels = 32;

memory outputs(Type bias_type) {
  const memory::dims data{1, 1, channels};
  const memory::dims state{1, 1, 1, channels};
  const memory::dims weights{1, 1, channels, 3, channels};
  const memory::dims bias{1, 1, 3, channels};
  Tensors tensors{{DNNL_ARG_SRC_LAYER, filled(f32(data, Tag::tnc))},
                  {DNNL_ARG_SRC_ITER, filled(f32(state, Tag::ldnc), 1.F)},
                  {DNNL_ARG_WEIGHTS_LAYER, filled(f32(weights, Tag::ldigo))},
                  {DNNL_ARG_WEIGHTS_ITER, filled(f32(weights, Tag::ldigo))},
                  {DNNL_ARG_BIAS, filled(f32(bias, Tag::ldgo))},
                  {DNNL_ARG_DST_LAYER, filled(f32(data, Tag::tnc))}};
  std::ranges::fill(elements(tensors.at(DNNL_ARG_BIAS)).first(channels), 2.F);
  const memory::desc sequence(data, Type::bf16, Tag::tnc);
  const memory::desc matrix(weights, Type::bf16, Tag::any);
  execute(dnnl::gru_forward::primitive_desc(cpu(), dnnl::prop_kind::forward_training, left_to_right,
                                            sequence, {state, Type::bf16, Tag::ldnc}, matrix,
                                            matrix, {bias, bias_type, Tag::ldgo}, sequence, {}),
          tensors);
  const memory output = tensors.at(DNNL_ARG_DST_LAYER);
  std::printf("%s bias: channel 15 is %g, channel 16 is %g\n",
              bias_type == Type::f32 ? "f32" : "bf16", elements(output)[15], elements(output)[16]);
  return output;
}

bool bug_is_present() {
  const memory expected = outputs(Type::f32);
  return differs(largest_difference(expected, outputs(Type::bf16)));
}

}  // namespace

int main() { return report(bug_is_present); }
