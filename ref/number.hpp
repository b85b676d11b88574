// The number formats that tensors are stored in and that kernels round to.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace benchrnn::ref {

enum class Type : uint8_t { f32, bf16, f16, u8, s8 };

struct Format {
  std::string_view name;
  size_t bytes;
  int significand_bits;    // 0 for integers
  double smallest_normal;  // generated data stays above it
  double underflow;        // the absolute error of a result too small for the format
  double lowest, highest;

  [[nodiscard]] constexpr bool is_integer() const { return significand_bits == 0; }
  [[nodiscard]] constexpr double roundoff() const {
    return is_integer() ? 0.0 : 1.0 / static_cast<double>(int64_t{1} << significand_bits);
  }
};

inline constexpr std::array<Format, 5> kFormats{{
    {"f32", 4, 24, 0x1p-126, 0x1p-126, -0x1.fffffep127, 0x1.fffffep127},
    {"bf16", 2, 8, 0x1p-126, 0x1p-126, -0x1.fep127, 0x1.fep127},
    {"f16", 2, 11, 0x1p-14, 0x1p-25, -65504, 65504},
    {"u8", 1, 0, 0, 0, 0, 255},
    {"s8", 1, 0, 0, 0, -128, 127},
}};

constexpr const Format& format_of(Type type) { return kFormats[static_cast<size_t>(type)]; }

// What a kernel may round f32 operands to.
enum class Math : uint8_t { strict, tf32, f16, bf16, any };

inline constexpr std::array<Format, 5> kMathFormats{{
    format_of(Type::f32),
    {"tf32", 4, 11, 0x1p-126, 0x1p-126, -0x1.ffcp127, 0x1.ffcp127},
    format_of(Type::f16),
    format_of(Type::bf16),
    {"any", 2, 8, 0x1p-14, 0x1p-25, -65504, 65504},
}};

// The precision of a product's operand that is stored as `type`.
constexpr const Format& operand_format(Type type, Math math) {
  return type == Type::f32 ? kMathFormats[static_cast<size_t>(math)] : format_of(type);
}

}  // namespace benchrnn::ref
