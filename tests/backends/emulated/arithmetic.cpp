#include "arithmetic.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <utility>

namespace test_backend {
namespace {

constexpr size_t lane_count = 8;
constexpr size_t block_size = 32;
constexpr size_t split_count = 4;

float truncate_to(Precision precision, float value) {
  const unsigned dropped = precision == Precision::bf16 ? 16 : 13;
  return round_to(precision,
                  std::bit_cast<float>(std::bit_cast<uint32_t>(value) >> dropped << dropped));
}

Vector stored_in(Precision precision, const PlantedBug& bug, const Vector& values) {
  if (precision == Precision::f32 || !bug.acts(Hook::truncation))
    return round_to(precision, values);
  return map(values, [&](float value) { return truncate_to(precision, value); });
}

template <bool fused>
void add_scaled(Vector& sum, float factor, const Vector& terms) {
  for (size_t index = 0; index < terms.size(); ++index) {
    sum[index] = multiply_add(fused, factor, terms[index], sum[index]);
  }
}

struct Terms {
  // Adds every `stride`th term from `first` up to `end`, one after the other.
  [[nodiscard]] Vector add_to(Vector sum, size_t first, size_t end, size_t stride = 1) const {
    const auto add = arithmetic.variant.fma ? add_scaled<true> : add_scaled<false>;
    const bool has_bug = arithmetic.bug.acts(accumulator);
    for (size_t index = first; index < std::min(end, rows.size()); index += stride) {
      add(sum, factors[index], rows[index]);
      if (has_bug) sum = arithmetic.bug.at(accumulator, sum);
    }
    return sum;
  }

  [[nodiscard]] Vector add_blocks_to(Vector sum, size_t size) const {
    for (size_t first = 0; first < rows.size(); first += size) {
      sum += add_to(Vector(width), first, first + size);
    }
    return sum;
  }

  // Each lane has its own accumulator, and a tree joins them.
  [[nodiscard]] Vector lanes(size_t first = 0, size_t stride = 1) const {
    if (stride == lane_count) return add_to(Vector(width), first, rows.size(), stride);
    Vector sum = lanes(first, 2 * stride);
    sum += lanes(first + stride, 2 * stride);
    return sum;
  }

  [[nodiscard]] Vector pairwise(size_t first, size_t end) const {
    if (end - first <= 2) return add_to(Vector(width), first, end);
    Vector sum = pairwise(first, std::midpoint(first, end));
    sum += pairwise(std::midpoint(first, end), end);
    return sum;
  }

  const Arithmetic& arithmetic;
  Hook accumulator;
  std::span<const float> factors;
  std::span<const Vector> rows;
  size_t width;
};

}  // namespace

Vector Arithmetic::stored(const Vector& values) const {
  return is_int8(problem) ? dequantize(quantize(values))
                          : stored_in(precision_of(problem), bug, values);
}

// Where the problem has no cell state tensor, the bias has the type that it would have.
Vector Arithmetic::stored_cell(const Vector& values) const {
  const benchrnn_tensor& cell = problem.tensors[BENCHRNN_SRC_ITER_C];
  return stored_as((cell.rank > 0 ? cell : problem.tensors[BENCHRNN_BIAS]).type, values);
}

Vector Arithmetic::stored_gradient(const Vector& values) const {
  return stored_as(problem.tensors[BENCHRNN_DIFF_SRC_LAYER].type, values);
}

Vector Arithmetic::stored_as(benchrnn_type type, const Vector& values) const {
  return stored_in(precision_of(type), bug, values);
}

Vector Arithmetic::quantize(const Vector& values) const {
  return saturate(values * problem.quantization.data_scale + problem.quantization.data_shift);
}

Vector Arithmetic::saturate(const Vector& codes) const {
  const benchrnn_type type = problem.tensors[BENCHRNN_SRC_LAYER].type;
  return bug.at(Hook::code, map(codes, [&](float code) { return round_and_saturate(type, code); }),
                codes);
}

Vector Arithmetic::dequantize(const Vector& codes, float terms) const {
  return (codes - terms * problem.quantization.data_shift) / problem.quantization.data_scale;
}

Vector Arithmetic::multiply_add(const Vector& left, const Vector& right, Vector addend) const {
  for (size_t index = 0; index < addend.size(); ++index) {
    addend[index] =
        test_backend::multiply_add(variant.fma, left[index], right[index], addend[index]);
  }
  return addend;
}

Vector Arithmetic::sum(Hook accumulator, std::span<const float> factors,
                       std::span<const Vector> rows, Vector start) const {
  const Terms terms{*this, accumulator, factors, rows, start.size()};
  switch (variant.sums) {
    case Variant::Sums::lanes: return start + terms.lanes();
    case Variant::Sums::pairwise: return start + terms.pairwise(0, rows.size());
    case Variant::Sums::blocked: return terms.add_blocks_to(std::move(start), block_size);
    case Variant::Sums::split_k:
      return start + terms.add_blocks_to(Vector(terms.width),
                                         (rows.size() + split_count - 1) / split_count);
    default: return terms.add_to(std::move(start), 0, rows.size());
  }
}

}  // namespace test_backend
