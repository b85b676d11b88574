// A bf16 or f16 LSTM with a projection is documented as unsupported, yet accepted. It then gives
// wrong outputs, or fails when it is executed.
//
// With zero weights and bias every hidden channel is tanh(c / 2) / 2. The projection copies hidden
// channel 0 to output 1, so the outputs are 0, 0.381, 0, 0, ... for c = 2.
#include "rnn_tensors.hpp"

namespace {

constexpr memory::dim channels = 32;

struct Lstm {
  [[nodiscard]] memory::desc data() const { return {{1, 1, channels}, type, Tag::tnc}; }
  [[nodiscard]] memory::desc state() const { return {{1, 1, 1, channels}, type, Tag::ldnc}; }
  [[nodiscard]] memory::desc weights(Tag tag = Tag::any) const {
    return {{1, 1, channels, 4, channels}, type, tag};
  }
  [[nodiscard]] memory::desc projection(Tag tag = Tag::any) const {
    return {{1, 1, channels, channels}, type, tag};
  }

  Type type;
};

constexpr Lstm plain{Type::f32};

memory::desc bias() { return f32({1, 1, 4, channels}, Tag::ldgo); }

Tensors make_tensors() {
  Tensors tensors{{DNNL_ARG_SRC_ITER_C, filled(plain.state(), 2.F)}};
  for (const int id :
       {DNNL_ARG_SRC_LAYER, DNNL_ARG_DST_LAYER, DNNL_ARG_DIFF_SRC_LAYER, DNNL_ARG_DIFF_DST_LAYER})
    tensors[id] = filled(plain.data());
  for (const int id : {DNNL_ARG_SRC_ITER, DNNL_ARG_DIFF_SRC_ITER, DNNL_ARG_DIFF_SRC_ITER_C})
    tensors[id] = filled(plain.state());
  for (const int id : {DNNL_ARG_WEIGHTS_LAYER, DNNL_ARG_WEIGHTS_ITER, DNNL_ARG_DIFF_WEIGHTS_LAYER,
                       DNNL_ARG_DIFF_WEIGHTS_ITER})
    tensors[id] = filled(plain.weights(Tag::ldigo));
  for (const int id : {DNNL_ARG_WEIGHTS_PROJECTION, DNNL_ARG_DIFF_WEIGHTS_PROJECTION})
    tensors[id] = filled(plain.projection(Tag::ldio));
  for (const int id : {DNNL_ARG_BIAS, DNNL_ARG_DIFF_BIAS}) tensors[id] = filled(bias());
  elements(tensors.at(DNNL_ARG_WEIGHTS_PROJECTION))[1] = 1;
  return tensors;
}

dnnl::lstm_forward::primitive_desc forward(const Lstm& it, dnnl::prop_kind purpose) {
  const memory::desc none;
  return {cpu(),         purpose,      left_to_right, it.data(), it.state(),
          plain.state(), it.weights(), it.weights(),  none,      it.projection(),
          bias(),        it.data(),    none,          none};
}

dnnl::lstm_backward::primitive_desc backward(const Lstm& it) {
  const memory::desc none;
  return {cpu(),
          dnnl::prop_kind::backward,
          left_to_right,
          it.data(),
          it.state(),
          plain.state(),
          it.weights(),
          it.weights(),
          none,
          it.projection(),
          bias(),
          it.data(),
          none,
          none,
          plain.data(),
          plain.state(),
          plain.state(),
          plain.weights(),
          plain.weights(),
          none,
          plain.projection(),
          bias(),
          plain.data(),
          none,
          none,
          forward(it, dnnl::prop_kind::forward_training)};
}

// To refuse the problem is right.
bool misbehaves(const char* name, Type type, bool trains) {
  std::printf("%s: ", name);
  dnnl::primitive_desc first;
  dnnl::primitive_desc second;
  try {
    first = forward(
        {type}, trains ? dnnl::prop_kind::forward_training : dnnl::prop_kind::forward_inference);
    if (trains) second = backward({type});
  } catch (const dnnl::error&) {
    std::puts("refused");
    return false;
  }
  Tensors tensors = make_tensors();
  try {
    execute(first, tensors);
    if (trains) execute(second, tensors);
  } catch (const dnnl::error& error) {
    std::printf("accepted, and then: %s\n", error.what());
    return true;
  }
  const std::span<float> output = elements(tensors.at(DNNL_ARG_DST_LAYER));
  std::printf("%s gives %.3f, %.3f\n", first.impl_info_str(), output[0], output[1]);
  return !(std::fabs(output[0]) + std::fabs(output[1] - 0.381F) < 0.01F);
}

bool bug_is_present() {
  // This throws on a machine that has no bf16 LSTM at all, where nothing can be told.
  constexpr Lstm half{Type::bf16};
  const dnnl::lstm_forward::primitive_desc unprojected(
      cpu(), dnnl::prop_kind::forward_inference, left_to_right, half.data(), {}, {}, half.weights(),
      half.weights(), bias(), half.data(), {}, {});
  misbehaves("f32 inference", Type::f32, false);  // for comparison
  const bool in_inference = misbehaves("bf16 inference", Type::bf16, false);
  const bool in_backward = misbehaves("bf16 backward", Type::bf16, true);
  return misbehaves("f16 inference", Type::f16, false) || in_inference || in_backward;
}

}  // namespace

int main() { return report(bug_is_present); }
