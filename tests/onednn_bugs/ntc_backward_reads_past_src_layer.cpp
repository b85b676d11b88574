// Backward with an ntc src_layer and a tnc dst_layer reads past the end of src_layer.
//
// Two runs on the same values, one tnc and one ntc, must agree. And a src_layer that ends at an
// unreadable page must not fault.
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstddef>
#include <stdexcept>
#include <string_view>

#include "rnn_tensors.hpp"

namespace {

constexpr memory::dim steps = 3;
constexpr memory::dim batch = 4;
constexpr memory::dim channels = 16;
constexpr size_t region_bytes = size_t{1} << 16U;  // whole pages, and more than is read

memory::desc data(Tag tag) { return f32({steps, batch, channels}, tag); }
memory::desc weights(Tag tag) { return f32({1, 1, channels, 4, channels}, tag); }

// The same values in any layout, followed by zeros that have the given protection.
memory source(Tag tag, int protection) {
  void* start =
      mmap(nullptr, 2 * region_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::runtime_error("mmap failed");
  std::byte* end = static_cast<std::byte*>(start) + region_bytes;
  mprotect(end, region_bytes, protection);
  memory tensor(data(tag), cpu(), end - data(tag).get_size());
  const memory values = reordered(varied(data(Tag::tnc), 1), data(tag));
  std::ranges::copy(elements(values), elements(tensor).begin());
  return tensor;
}

memory diff_weights_layer(const memory& src_layer) {
  const memory::desc none;
  const memory::desc src = src_layer.get_desc();
  const memory::desc dst = data(Tag::tnc);
  const memory::desc state = f32({1, 1, batch, channels}, Tag::ldnc);
  const memory::desc bias = f32({1, 1, 4, channels}, Tag::ldgo);
  const dnnl::lstm_forward::primitive_desc forward(
      cpu(), dnnl::prop_kind::forward_training, left_to_right, src, state, state, weights(Tag::any),
      weights(Tag::any), bias, dst, none, none);
  const dnnl::lstm_backward::primitive_desc backward(
      cpu(), dnnl::prop_kind::backward, left_to_right, src, state, state, weights(Tag::any),
      weights(Tag::any), bias, dst, none, none, src, state, state, weights(Tag::ldigo),
      weights(Tag::ldigo), bias, dst, none, none, forward);
  Tensors tensors{{DNNL_ARG_SRC_LAYER, src_layer},
                  {DNNL_ARG_SRC_ITER, varied(state, 2)},
                  {DNNL_ARG_SRC_ITER_C, varied(state, 3)},
                  {DNNL_ARG_WEIGHTS_LAYER, varied(weights(Tag::ldigo), 4)},
                  {DNNL_ARG_WEIGHTS_ITER, varied(weights(Tag::ldigo), 5)},
                  {DNNL_ARG_BIAS, varied(bias, 6)},
                  {DNNL_ARG_DST_LAYER, filled(dst)},
                  {DNNL_ARG_DIFF_DST_LAYER, varied(dst, 7)},
                  {DNNL_ARG_DIFF_SRC_LAYER, filled(src)},
                  {DNNL_ARG_DIFF_SRC_ITER, filled(state)},
                  {DNNL_ARG_DIFF_SRC_ITER_C, filled(state)},
                  {DNNL_ARG_DIFF_WEIGHTS_LAYER, filled(weights(Tag::ldigo))},
                  {DNNL_ARG_DIFF_WEIGHTS_ITER, filled(weights(Tag::ldigo))},
                  {DNNL_ARG_DIFF_BIAS, filled(bias)}};
  execute(forward, tensors);
  execute(backward, tensors);
  return tensors.at(DNNL_ARG_DIFF_WEIGHTS_LAYER);
}

void on_fault(int /*signal*/) {
  constexpr std::string_view text = "ntc before a guard page: SIGSEGV\nThe bug is present.\n";
  [[maybe_unused]] const ssize_t written = write(STDOUT_FILENO, text.data(), text.size());
  _exit(1);
}

bool bug_is_present() {
  const memory from_tnc = diff_weights_layer(source(Tag::tnc, PROT_NONE));
  std::puts("tnc before a guard page: no fault");
  const float difference =
      largest_difference(from_tnc, diff_weights_layer(source(Tag::ntc, PROT_READ)));
  std::printf("ntc before zeros: diff_weights_layer differs by %g from that of tnc\n", difference);
  std::fflush(stdout);
  std::signal(SIGSEGV, on_fault);
  diff_weights_layer(source(Tag::ntc, PROT_NONE));
  std::puts("ntc before a guard page: no fault");
  return differs(difference);
}

}  // namespace

int main() { return report(bug_is_present); }
