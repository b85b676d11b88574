// Forward and backward through one f32 layer of a vanilla RNN, with 3 rows and 8 channels.
#pragma once

#include "rnn_tensors.hpp"

struct VanillaRnn {
  static constexpr memory::dim batch = 3;
  static constexpr memory::dim channels = 8;

  // The initial state is 0, whether it is passed or not.
  [[nodiscard]] Tensors tensors() const {
    Tensors made{{DNNL_ARG_SRC_LAYER, varied(data(), 1)},
                 {DNNL_ARG_WEIGHTS_LAYER, varied(weights(Tag::ldigo), 2)},
                 {DNNL_ARG_WEIGHTS_ITER, varied(weights(Tag::ldigo), 3)},
                 {DNNL_ARG_BIAS, varied(bias(), 4)},
                 {DNNL_ARG_DST_LAYER, filled(data())},
                 {DNNL_ARG_DIFF_DST_LAYER, varied(data(), 5)},
                 {DNNL_ARG_DIFF_SRC_LAYER, filled(data())},
                 {DNNL_ARG_DIFF_WEIGHTS_LAYER, filled(weights(Tag::ldigo))},
                 {DNNL_ARG_DIFF_WEIGHTS_ITER, filled(weights(Tag::ldigo))},
                 {DNNL_ARG_DIFF_BIAS, filled(bias())}};
    if (has_src_iter) {
      made[DNNL_ARG_SRC_ITER] = filled(src_iter());
      made[DNNL_ARG_DIFF_SRC_ITER] = filled(src_iter());
    }
    return made;
  }

  void train(Tensors& tensors) const {
    const memory::desc none;
    const dnnl::vanilla_rnn_forward::primitive_desc forward(
        cpu(), dnnl::prop_kind::forward_training, activation, left_to_right, data(), src_iter(),
        weights(Tag::any), weights(Tag::any), bias(), data(), none, slope);
    const dnnl::vanilla_rnn_backward::primitive_desc backward(
        cpu(), dnnl::prop_kind::backward, activation, left_to_right, data(), src_iter(),
        weights(Tag::any), weights(Tag::any), bias(), data(), none, data(), src_iter(),
        weights(Tag::ldigo), weights(Tag::ldigo), bias(), data(), none, slope, forward);
    execute(forward, tensors);
    execute(backward, tensors);
  }

  [[nodiscard]] memory::desc data() const { return f32({steps, batch, channels}, Tag::tnc); }
  [[nodiscard]] memory::desc src_iter() const {
    return has_src_iter ? f32({1, 1, batch, channels}, Tag::ldnc) : memory::desc();
  }
  static memory::desc weights(Tag tag) { return f32({1, 1, channels, 1, channels}, tag); }
  static memory::desc bias() { return f32({1, 1, 1, channels}, Tag::ldgo); }

  memory::dim steps = 1;
  dnnl::algorithm activation = dnnl::algorithm::eltwise_tanh;
  float slope = 0;
  bool has_src_iter = true;
};
