// The type configurations of --cfg.
#pragma once

#include <array>
#include <string_view>

#include "ref/tensor.hpp"

namespace benchrnn {

struct Config {
  std::string_view name;
  ref::Type src_iter, src_layer, dst_iter, dst_layer, weights, bias_and_cell_state;

  [[nodiscard]] bool is_int8() const { return weights == ref::Type::s8; }

  [[nodiscard]] ref::Type type_of(ref::Tensor tensor) const {
    using ref::Tensor;
    if (ref::is_gradient(tensor)) return ref::Type::f32;
    switch (tensor) {
      case Tensor::src_layer:
      case Tensor::attention: return src_layer;
      case Tensor::src_iter: return src_iter;
      case Tensor::dst_layer: return dst_layer;
      case Tensor::dst_iter: return dst_iter;
      case Tensor::weights_layer:
      case Tensor::weights_iter:
      case Tensor::weights_projection: return weights;
      case Tensor::weights_peephole: return ref::Type::f32;
      default: return bias_and_cell_state;
    }
  }
};

inline constexpr auto kConfigs = [] {
  using enum ref::Type;
  return std::to_array<Config>({
      {"f32", f32, f32, f32, f32, f32, f32},
      {"bf16", bf16, bf16, bf16, bf16, bf16, bf16},
      {"f16", f16, f16, f16, f16, f16, f16},
      {"bf16f32", bf16, bf16, bf16, bf16, bf16, f32},
      {"f16f32", f16, f16, f16, f16, f16, f32},
      {"u8u8u8u8", u8, u8, u8, u8, s8, f32},
      {"u8u8u8f32", u8, u8, u8, f32, s8, f32},
      {"f32u8f32u8", f32, u8, f32, u8, s8, f32},
      {"f32u8f32f32", f32, u8, f32, f32, s8, f32},
      {"s8s8s8s8", s8, s8, s8, s8, s8, f32},
      {"s8s8s8f32", s8, s8, s8, f32, s8, f32},
      {"f32s8f32s8", f32, s8, f32, s8, s8, f32},
      {"f32s8f32f32", f32, s8, f32, f32, s8, f32},
  });
}();

}  // namespace benchrnn
