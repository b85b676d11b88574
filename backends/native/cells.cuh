// The cells' equations and their derivatives, for one channel of one row. Every kernel uses these.
#pragma once

#include "native/sweep.hpp"

namespace benchrnn::native {

// 1 / (1 + 2^(-x log2 e)), with an absolute error of a few roundoffs.
__device__ inline float logistic(float x) {
  float power, result;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x * -1.44269504F));
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(1 + power));
  return result;
}

__device__ inline float logistic_slope(float y) { return y * (1 - y); }
__device__ inline float tanh_slope(float y) { return 1 - y * y; }

struct alignas(8) State {
  float h, c;
};

// The hardware's tanh errs by up to 2^-11 of its result, as rounding to f16 does, and then gives
// the logistic too. A tanh made from the logistic has a small absolute error, which suffices for
// int8.
enum class Tanh : uint8_t { exact, from_logistic, hardware };

template <class Stored>
__device__ constexpr Tanh tanh_for() {
  if (sizeof(Stored) == 4) return Tanh::exact;
  return sizeof(Stored) == 2 ? Tanh::hardware : Tanh::from_logistic;
}

// What a channel has besides its matrices. Kernels set `tanh` and `has_peephole` at compile time;
// an absent peephole may also be zeros.
struct Channel {
  Activations activations;
  Tanh tanh;
  bool has_peephole;
  float bias[4];
  float peephole[3];

  __device__ float logistic_gate(int gate, float x) const {
    return activations.linear ? activations.gate_scales[gate] * x : logistic_of(x);
  }
  __device__ float tanh_gate(int gate, float x) const {
    return activations.linear ? activations.gate_scales[gate] * x : tanh_of(x);
  }
  __device__ float tanh_cell(float c) const {
    return activations.linear ? activations.cell_scale * c : tanh_of(c);
  }
  // sum + P[index] value
  __device__ float add_peephole(float sum, int index, float value) const {
    return has_peephole ? sum + peephole[index] * value : sum;
  }

  __device__ float logistic_of(float x) const {
    return tanh == Tanh::hardware ? fmaf(0.5F, tanh_of(0.5F * x), 0.5F) : logistic(x);
  }
  __device__ float tanh_of(float x) const {
    if (tanh == Tanh::exact) return tanhf(x);
    if (tanh == Tanh::from_logistic) return 2 * logistic(2 * x) - 1;
    asm("tanh.approx.f32 %0, %0;" : "+f"(x));
    return x;
  }
};

struct ForwardOperands {
  float layer[4];   // x W
  float iter[4];    // h U
  float attention;  // 0 unless the cell is an AUGRU
  State previous;
};

struct ForwardResults {
  State next;
  float kept[4];
};

struct BackwardOperands {
  float kept[4];
  float attention;
  State previous;
  float next_cell;
  State diff_next;
};

struct BackwardResults {
  float diff_sums[4];   // in the order of the bias
  State diff_previous;  // without what flows through U
  float diff_attention;
};

// h' = activation(x W + h U + b)
struct Rnn {
  static constexpr int kGates = 1, kKept = 1;
  static constexpr bool kHasCell = false, kIsGru = false;
  __device__ static constexpr int iter_slot(int gate) { return gate; }

  __device__ static ForwardResults forward(const Channel& channel, const ForwardOperands& in) {
    const Activations& activations = channel.activations;
    const float sum = in.layer[0] + in.iter[0] + channel.bias[0];
    if (activations.function == BENCHRNN_RELU && !activations.linear) {
      return {{sum > 0 ? sum : activations.relu_slope * sum}, {sum}};
    }
    const float h = activations.function == BENCHRNN_LOGISTIC ? channel.logistic_gate(0, sum)
                                                              : channel.tanh_gate(0, sum);
    return {{h}, {h}};
  }

  __device__ static BackwardResults backward(const Channel& channel, const BackwardOperands& in) {
    return {{slope(channel.activations, in.kept[0]) * in.diff_next.h}};
  }

  __device__ static float slope(const Activations& activations, float kept) {
    if (activations.linear) return activations.gate_scales[0] * kept;  // as --skip-nonlinear has it
    if (activations.function == BENCHRNN_RELU) return kept > 0 ? 1 : activations.relu_slope;
    return activations.function == BENCHRNN_LOGISTIC ? logistic_slope(kept) : tanh_slope(kept);
  }
};

// i = logistic(x Wi + h Ui + Pi c + bi)     f = logistic(x Wf + h Uf + Pf c + bf)
// g = tanh(x Wg + h Ug + bg)                c' = f c + i g
// o = logistic(x Wo + h Uo + Po c' + bo)    h' = o tanh(c')
struct Lstm {
  static constexpr int kGates = 4, kKept = 4;
  static constexpr bool kHasCell = true, kIsGru = false;
  __device__ static constexpr int iter_slot(int gate) { return gate; }

  __device__ static ForwardResults forward(const Channel& channel, const ForwardOperands& in) {
    const auto sum = [&](int gate) { return in.layer[gate] + channel.bias[gate] + in.iter[gate]; };
    const float i = channel.logistic_gate(0, channel.add_peephole(sum(0), 0, in.previous.c));
    const float f = channel.logistic_gate(1, channel.add_peephole(sum(1), 1, in.previous.c));
    const float g = channel.tanh_gate(2, sum(2));
    const float c = f * in.previous.c + i * g;
    const float o = channel.logistic_gate(3, channel.add_peephole(sum(3), 2, c));
    return {{o * channel.tanh_cell(c), c}, {i, f, g, o}};
  }

  __device__ static BackwardResults backward(const Channel& channel, const BackwardOperands& in) {
    const auto [i, f, g, o] = in.kept;
    const float tanh_c = channel.tanh_cell(in.next_cell);
    const float diff_o = in.diff_next.h * (tanh_c * logistic_slope(o));
    const float diff_c =
        channel.add_peephole(in.diff_next.c + in.diff_next.h * (o * tanh_slope(tanh_c)), 2, diff_o);
    const float diff_i = diff_c * (g * logistic_slope(i));
    const float diff_f = diff_c * (in.previous.c * logistic_slope(f));
    const float diff_g = diff_c * (i * tanh_slope(g));
    return {{diff_i, diff_f, diff_g, diff_o},
            {0, channel.add_peephole(channel.add_peephole(diff_c * f, 0, diff_i), 1, diff_f)}};
  }
};

// u = logistic(x Wu + h Uu + bu)     r = logistic(x Wr + h Ur + br)
// o = tanh(x Wo + (r h) Uo + bo), or with linear-before-reset tanh(x Wo + r (h Uo + b') + bo)
// h' = v h + (1 - v) o, where v = (1 - attention) u
template <bool kLinearBeforeReset>
struct Gru {
  static constexpr int kGates = 3, kKept = kLinearBeforeReset ? 4 : 3;
  static constexpr bool kHasCell = false, kIsGru = true;

  // Which of diff_sums flows through a gate's recurrent weights.
  __device__ static constexpr int iter_slot(int gate) { return gate == 2 ? kKept - 1 : gate; }

  __device__ static float reset_gate(const Channel& channel, const ForwardOperands& in) {
    return channel.logistic_gate(1, in.layer[1] + channel.bias[1] + in.iter[1]);
  }

  // Without linear-before-reset, iter[2] is (r h) Uo.
  __device__ static ForwardResults forward(const Channel& channel, const ForwardOperands& in) {
    const float u = channel.logistic_gate(0, in.layer[0] + channel.bias[0] + in.iter[0]);
    const float r = reset_gate(channel, in);
    const float recurrent = kLinearBeforeReset ? in.iter[2] + channel.bias[3] : in.iter[2];
    const float o = channel.tanh_gate(
        2, in.layer[2] + channel.bias[2] + (kLinearBeforeReset ? r * recurrent : recurrent));
    const float v = (1 - in.attention) * u;
    return {{v * in.previous.h + (1 - v) * o}, {u, r, o, recurrent}};
  }

  // Without linear-before-reset, r stays in its slot until reset_backward() has the product.
  __device__ static BackwardResults backward(const Channel&, const BackwardOperands& in) {
    const auto [u, r, o, recurrent] = in.kept;
    const float v = (1 - in.attention) * u;
    const float diff_v = in.diff_next.h * (in.previous.h - o);
    const float diff_u = diff_v * ((1 - in.attention) * logistic_slope(u));
    const float diff_o = in.diff_next.h * ((1 - v) * tanh_slope(o));
    const float diff_r = kLinearBeforeReset ? diff_o * (recurrent * logistic_slope(r)) : r;
    return {{diff_u, diff_r, diff_o, diff_o * r}, {in.diff_next.h * v}, -diff_v * u};
  }

  // Given the gradient of r h: returns that of r's sum, and adds to that of h.
  __device__ static float reset_backward(float diff_product, float r, float h, float& diff_h) {
    diff_h += diff_product * r;
    return diff_product * h * logistic_slope(r);
  }
};

using VanillaGru = Gru<false>;
using LbrGru = Gru<true>;

}  // namespace benchrnn::native
