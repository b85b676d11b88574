// Below AVX2 and with AMX, an s8 GRU is accepted, though it is not supported, and takes its state
// for u8.
//
// With zero weights and bias, the update gate is 1/2 and the candidate is 0, so a state is halved.
#include <cstdint>
#include <cstdlib>

#include "rnn_tensors.hpp"

namespace {

constexpr memory::dim channels = 16;

int next_state(int8_t level) {
  const memory::desc data({1, 1, channels}, Type::s8, Tag::tnc);
  const memory::desc state({1, 1, 1, channels}, Type::s8, Tag::ldnc);
  const memory::desc bias = f32({1, 1, 3, channels}, Tag::ldgo);
  const memory::dims weights{1, 1, channels, 3, channels};
  const memory::desc packed(weights, Type::s8, Tag::any);
  dnnl::primitive_attr quantization;
  quantization.set_rnn_data_qparams(100, 0);
  quantization.set_rnn_weights_qparams(0, {1});

  Tensors tensors{{DNNL_ARG_SRC_LAYER, filled<int8_t>(data)},
                  {DNNL_ARG_SRC_ITER, filled<int8_t>(state, level)},
                  {DNNL_ARG_WEIGHTS_LAYER, filled(f32(weights, Tag::ldigo))},
                  {DNNL_ARG_WEIGHTS_ITER, filled(f32(weights, Tag::ldigo))},
                  {DNNL_ARG_BIAS, filled(bias)},
                  {DNNL_ARG_DST_LAYER, filled<int8_t>(data, 1)},
                  {DNNL_ARG_DST_ITER, filled<int8_t>(state)}};
  execute(dnnl::gru_forward::primitive_desc(cpu(), dnnl::prop_kind::forward_inference,
                                            left_to_right, data, state, packed, packed, bias, data,
                                            state, quantization),
          tensors, quantization);
  return elements<int8_t>(tensors.at(DNNL_ARG_DST_LAYER))[0];
}

bool bug_is_present() {
  if (std::getenv("ONEDNN_MAX_CPU_ISA") == nullptr) dnnl::set_max_cpu_isa(dnnl::cpu_isa::avx);
  const int positive = next_state(60);
  const int negative = next_state(-60);
  std::printf("h = +60: dst_layer is %d, and should be 30\n", positive);
  std::printf("h = -60: dst_layer is %d, and should be -30\n", negative);
  return negative != -30;
}

}  // namespace

int main() { return report(bug_is_present); }
