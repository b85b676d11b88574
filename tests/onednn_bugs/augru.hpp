// Forward and backward through one f32 layer of an AUGRU or an LBR AUGRU, with 4 channels.
#pragma once

#include <type_traits>

#include "rnn_tensors.hpp"

template <class Forward, class Backward>
struct Augru {
  static constexpr memory::dim channels = 4;

  [[nodiscard]] Tensors tensors() const {
    return {{DNNL_ARG_SRC_LAYER, varied(data(), 1)},
            {DNNL_ARG_SRC_ITER, varied(state(), 2)},
            {DNNL_ARG_AUGRU_ATTENTION, filled(attention(), 0.5F)},
            {DNNL_ARG_WEIGHTS_LAYER, varied(weights(Tag::ldigo), 3)},
            {DNNL_ARG_WEIGHTS_ITER, varied(weights(Tag::ldigo), 4)},
            {DNNL_ARG_BIAS, varied(bias(), 5)},
            {DNNL_ARG_DST_LAYER, filled(data())},
            {DNNL_ARG_DIFF_DST_LAYER, filled(data(), 1.F)},
            {DNNL_ARG_DIFF_SRC_LAYER, filled(data())},
            {DNNL_ARG_DIFF_SRC_ITER, filled(state())},
            {DNNL_ARG_DIFF_AUGRU_ATTENTION, filled(attention())},
            {DNNL_ARG_DIFF_WEIGHTS_LAYER, filled(weights(Tag::ldigo))},
            {DNNL_ARG_DIFF_WEIGHTS_ITER, filled(weights(Tag::ldigo))},
            {DNNL_ARG_DIFF_BIAS, filled(bias())}};
  }

  [[nodiscard]] Forward::primitive_desc forward(
      dnnl::prop_kind purpose = dnnl::prop_kind::forward_training, Type type = Type::f32) const {
    const memory::desc sequence(data().get_dims(), type, Tag::tnc);
    const memory::desc initial(state().get_dims(), type, Tag::ldnc);
    const memory::desc scores(attention().get_dims(), type, attention_layout);
    const memory::desc matrix(weights(Tag::any).get_dims(), type, Tag::any);
    return {cpu(),  purpose, left_to_right, sequence, initial,       scores,
            matrix, matrix,  bias(),        sequence, memory::desc()};
  }

  [[nodiscard]] Backward::primitive_desc backward() const {
    const memory::desc none;
    return {cpu(),
            dnnl::prop_kind::backward,
            left_to_right,
            data(),
            state(),
            attention(),
            weights(Tag::any),
            weights(Tag::any),
            bias(),
            data(),
            none,
            data(),
            state(),
            attention(),
            weights(Tag::ldigo),
            weights(Tag::ldigo),
            bias(),
            data(),
            none,
            forward()};
  }

  [[nodiscard]] memory::desc data() const { return f32({steps, batch, channels}, Tag::tnc); }
  [[nodiscard]] memory::desc attention() const { return f32({steps, batch, 1}, attention_layout); }
  [[nodiscard]] memory::desc state() const { return f32({1, 1, batch, channels}, Tag::ldnc); }
  static memory::desc weights(Tag tag) { return f32({1, 1, channels, 3, channels}, tag); }
  static memory::desc bias() {
    return f32({1, 1, std::is_same_v<Forward, dnnl::augru_forward> ? 3 : 4, channels}, Tag::ldgo);
  }

  memory::dim steps = 1, batch = 1;
  Tag attention_layout = Tag::tnc;
};

using VanillaAugru = Augru<dnnl::augru_forward, dnnl::augru_backward>;
using LbrAugru = Augru<dnnl::lbr_augru_forward, dnnl::lbr_augru_backward>;
