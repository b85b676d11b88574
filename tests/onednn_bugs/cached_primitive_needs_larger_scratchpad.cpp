// With one row, the primitive cache takes a tnc dst_layer for an ntc one. It then returns a
// primitive that needs more scratchpad than the caller's primitive_desc asks for.
#include "rnn_tensors.hpp"

namespace {

constexpr memory::dim steps = 200;
constexpr memory::dim channels = 16;

dnnl::vanilla_rnn_backward::primitive_desc describe(Tag dst_tag) {
  const memory::desc none;
  const memory::desc src = f32({steps, 1, channels}, Tag::tnc);
  const memory::desc dst = f32({steps, 1, channels}, dst_tag);
  const memory::desc weights = f32({1, 1, channels, 1, channels}, Tag::any);
  const memory::desc bias = f32({1, 1, 1, channels}, Tag::ldgo);
  const auto tanh = dnnl::algorithm::eltwise_tanh;
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  const dnnl::vanilla_rnn_forward::primitive_desc forward(cpu(), dnnl::prop_kind::forward_training,
                                                          tanh, left_to_right, src, none, weights,
                                                          weights, bias, dst, none, attributes);
  return {cpu(),   dnnl::prop_kind::backward,
          tanh,    left_to_right,
          src,     none,
          weights, weights,
          bias,    dst,
          none,    src,
          none,    weights,
          weights, bias,
          dst,     none,
          forward, attributes};
}

bool bug_is_present() {
  const auto for_tnc = describe(Tag::tnc), for_ntc = describe(Tag::ntc);
  const dnnl::primitive first(for_tnc), second(for_ntc);
  const size_t asked = for_ntc.scratchpad_desc().get_size();
  const size_t needed = dnnl_memory_desc_get_size(
      dnnl_primitive_desc_query_md(second.get_primitive_desc(), dnnl_query_scratchpad_md, 0));
  std::printf("ntc's primitive_desc asks for %zu bytes, and its primitive uses %zu\n", asked,
              needed);
  return needed > asked;
}

}  // namespace

int main() { return report(bug_is_present); }
