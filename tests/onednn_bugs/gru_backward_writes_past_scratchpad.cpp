// GRU backward writes past the end of its scratchpad when the input is much wider than the state.
//
// The scratchpad has the size that the primitive asks for, and is followed by marked bytes.
#include <cstddef>
#include <cstdint>

#include "rnn_tensors.hpp"

namespace {

constexpr memory::dim batch = 32;
constexpr memory::dim channels = 8;
constexpr memory::dim marked_bytes = memory::dim{1} << 20U;
constexpr uint8_t mark = 0xa5;

std::ptrdiff_t bytes_overwritten(memory::dim inputs) {
  const memory::desc none;
  const memory::desc src = f32({1, batch, inputs}, Tag::tnc);
  const memory::desc dst = f32({1, batch, channels}, Tag::tnc);
  const memory::desc state = f32({1, 1, batch, channels}, Tag::ldnc);
  const memory::desc bias = f32({1, 1, 3, channels}, Tag::ldgo);
  const auto layer = [&](Tag tag) { return f32({1, 1, inputs, 3, channels}, tag); };
  const auto iter = [](Tag tag) { return f32({1, 1, channels, 3, channels}, tag); };
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  const dnnl::gru_forward::primitive_desc forward(cpu(), dnnl::prop_kind::forward_training,
                                                  left_to_right, src, state, layer(Tag::any),
                                                  iter(Tag::any), bias, dst, none);
  const dnnl::gru_backward::primitive_desc backward(
      cpu(), dnnl::prop_kind::backward, left_to_right, src, state, layer(Tag::any), iter(Tag::any),
      bias, dst, none, src, state, layer(Tag::ldigo), iter(Tag::ldigo), bias, dst, none, forward,
      attributes);

  const auto size = static_cast<memory::dim>(backward.scratchpad_desc().get_size());
  const memory marked = filled<uint8_t>({{size + marked_bytes}, Type::u8, Tag::a}, mark);
  Tensors tensors{{DNNL_ARG_SRC_LAYER, varied(src, 1)},
                  {DNNL_ARG_SRC_ITER, varied(state, 2)},
                  {DNNL_ARG_WEIGHTS_LAYER, varied(layer(Tag::ldigo), 3)},
                  {DNNL_ARG_WEIGHTS_ITER, varied(iter(Tag::ldigo), 4)},
                  {DNNL_ARG_BIAS, varied(bias, 5)},
                  {DNNL_ARG_DST_LAYER, filled(dst)},
                  {DNNL_ARG_DIFF_DST_LAYER, varied(dst, 6)},
                  {DNNL_ARG_DIFF_SRC_LAYER, filled(src)},
                  {DNNL_ARG_DIFF_SRC_ITER, filled(state)},
                  {DNNL_ARG_DIFF_WEIGHTS_LAYER, filled(layer(Tag::ldigo))},
                  {DNNL_ARG_DIFF_WEIGHTS_ITER, filled(iter(Tag::ldigo))},
                  {DNNL_ARG_DIFF_BIAS, filled(bias)}};
  execute(forward, tensors);
  tensors[DNNL_ARG_SCRATCHPAD] =
      memory(backward.scratchpad_desc(), cpu(), marked.get_data_handle());
  execute(backward, tensors);
  const std::ptrdiff_t count =
      marked_bytes - std::ranges::count(elements<uint8_t>(marked).last(marked_bytes), mark);
  std::printf("%d input channels: %td bytes changed after a scratchpad of %d\n",
              static_cast<int>(inputs), count, static_cast<int>(size));
  return count;
}

bool bug_is_present() {
  bytes_overwritten(channels);  // for comparison
  return bytes_overwritten(256) > 0;
}

}  // namespace

int main() { return report(bug_is_present); }
