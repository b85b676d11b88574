// An s8 LSTM turns negative hidden states into 0.
//
// With zero weights and bias, the input, forget and output gates are 1/2 and the candidate is 0. So
// h = tanh(c / 2) / 2, which for c = ±2 and a scale of 100 is ±38.
#include <cstdint>

#include "rnn_tensors.hpp"

namespace {

constexpr memory::dim channels = 16;

int hidden_state(float cell_state) {
  const memory::desc data({1, 1, channels}, Type::s8, Tag::tnc);
  const memory::desc state({1, 1, 1, channels}, Type::s8, Tag::ldnc);
  const memory::desc cell = f32({1, 1, 1, channels}, Tag::ldnc);
  const memory::desc bias = f32({1, 1, 4, channels}, Tag::ldgo);
  const memory::dims weights{1, 1, channels, 4, channels};
  const memory::desc packed(weights, Type::s8, Tag::any);
  dnnl::primitive_attr quantization;
  quantization.set_rnn_data_qparams(100, 0);
  quantization.set_rnn_weights_qparams(0, {1});

  Tensors tensors{{DNNL_ARG_SRC_LAYER, filled<int8_t>(data)},
                  {DNNL_ARG_SRC_ITER, filled<int8_t>(state)},
                  {DNNL_ARG_SRC_ITER_C, filled(cell, cell_state)},
                  {DNNL_ARG_WEIGHTS_LAYER, filled(f32(weights, Tag::ldigo))},
                  {DNNL_ARG_WEIGHTS_ITER, filled(f32(weights, Tag::ldigo))},
                  {DNNL_ARG_BIAS, filled(bias)},
                  {DNNL_ARG_DST_LAYER, filled<int8_t>(data, 1)},
                  {DNNL_ARG_DST_ITER, filled<int8_t>(state)},
                  {DNNL_ARG_DST_ITER_C, filled(cell)}};
  execute(dnnl::lstm_forward::primitive_desc(cpu(), dnnl::prop_kind::forward_inference,
                                             left_to_right, data, state, cell, packed, packed, bias,
                                             data, state, cell, quantization),
          tensors, quantization);
  return elements<int8_t>(tensors.at(DNNL_ARG_DST_LAYER))[0];
}

bool bug_is_present() {
  const int positive = hidden_state(2);
  const int negative = hidden_state(-2);
  std::printf("c = +2: dst_layer is %d, and should be 38\n", positive);
  std::printf("c = -2: dst_layer is %d, and should be -38\n", negative);
  return negative != -38;
}

}  // namespace

int main() { return report(bug_is_present); }
