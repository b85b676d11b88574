#include "ref/simd/product.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ref/simd/product.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace benchrnn::ref::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Doubles = hn::CappedTag<double, kLanes>;
constexpr int kWidth = hn::MaxLanes(Doubles());
// A tile's sums stay in twelve registers.
constexpr int kTileVectors = std::min(2, kLanes / kWidth);
constexpr int kTileRows = 6;

template <int Rows>
HWY_INLINE void multiply_tile(const Product& product, int64_t first_row, int first_lane) {
  const Doubles doubles;
  auto* result = reinterpret_cast<double*>(product.result + first_row * product.result_stride);
  const auto place = [&](int row, int part) HWY_ATTR {
    return result + row * product.result_stride * kLanes + first_lane + part * kWidth;
  };
  hn::Vec<Doubles> sums[Rows][kTileVectors];  // NOLINT(modernize-avoid-c-arrays)
  HWY_UNROLL(kTileRows)
  for (int row = 0; row < Rows; ++row) {
    for (int part = 0; part < kTileVectors; ++part) {
      sums[row][part] =
          product.overwrite ? hn::Zero(doubles) : hn::LoadU(doubles, place(row, part));
    }
  }
  const double* vector = reinterpret_cast<const double*>(product.vectors) + first_lane;
  const int64_t row_stride = product.row_stride;
  for (int64_t group = 0; group < product.groups; ++group) {
    const double* scalar = product.scalars + first_row * row_stride + group * product.group_stride;
    for (int64_t term = 0; term < product.terms; ++term) {
      HWY_UNROLL(kTileRows)
      for (int row = 0; row < Rows; ++row) {
        const auto factor = hn::Set(doubles, scalar[row * row_stride]);
        for (int64_t part = 0; part < kTileVectors; ++part) {
          sums[row][part] =
              hn::MulAdd(factor, hn::LoadU(doubles, vector + part * kWidth), sums[row][part]);
        }
      }
      scalar += product.term_stride;
      vector += kLanes;
    }
  }
  HWY_UNROLL(kTileRows)
  for (int row = 0; row < Rows; ++row) {
    for (int part = 0; part < kTileVectors; ++part) {
      hn::StoreU(sums[row][part], doubles, place(row, part));
    }
  }
}

template <int Rows>
HWY_INLINE int64_t multiply_rows(const Product& product, int64_t first_row) {
  for (int lane = 0; lane < kLanes; lane += kTileVectors * kWidth) {
    multiply_tile<Rows>(product, first_row, lane);
  }
  return Rows;
}

HWY_INLINE void multiply_inline(const Product& product) {
  for (int64_t row = 0; row < product.rows;) {
    // A tile of under four rows waits on its own sums, so 7 and 8 are split evenly.
    switch (product.rows - row) {
      case 1: row += multiply_rows<1>(product, row); break;
      case 2: row += multiply_rows<2>(product, row); break;
      case 3: row += multiply_rows<3>(product, row); break;
      case 4:
      case 7:
      case 8: row += multiply_rows<4>(product, row); break;
      case 5:
      case 9: row += multiply_rows<5>(product, row); break;
      default: row += multiply_rows<kTileRows>(product, row);
    }
  }
}

void multiply_plain(const Product& product) { multiply_inline(Product(product)); }

void multiply_factors(const Factor& outer, const Factor& inner, ConstChannels input,
                      Channels output, Lanes* middle) {
  const int64_t pitch = outer.inputs | 1;  // odd, to spread over the cache's sets
  const auto inputs = static_cast<int64_t>(input.size());
  const auto outputs = static_cast<int64_t>(output.size());
  for (int64_t block = 0; block < outer.inputs; ++block) {
    const int64_t first = block * inner.inputs;
    multiply_inline({inner.values, inner.output_stride, inner.input_stride, inner.outputs,
                     std::min(inner.inputs, inputs - first), &input[first], middle + block, pitch,
                     true});
  }
  const int64_t in_last_block = outputs - (outer.outputs - 1) * inner.outputs;
  for (int64_t offset = 0; offset < inner.outputs; ++offset) {
    const int64_t rows = outer.outputs - (offset < in_last_block ? 0 : 1);
    multiply_inline({outer.values, outer.output_stride, outer.input_stride, rows, outer.inputs,
                     middle + offset * pitch, &output[offset], inner.outputs});
  }
}

}  // namespace benchrnn::ref::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace benchrnn::ref {

HWY_EXPORT(multiply_plain);
HWY_EXPORT(multiply_factors);

void multiply(const Product& product) { HWY_DYNAMIC_DISPATCH(multiply_plain)(product); }

void multiply_kronecker(const Factor& outer, const Factor& inner, ConstChannels input,
                        Channels output) {
  thread_local LaneArray middle;
  const size_t needed = (outer.inputs + 1) * inner.outputs;
  if (middle.size() < needed) middle = LaneArray(needed);
  HWY_DYNAMIC_DISPATCH(multiply_factors)(outer, inner, input, output, middle.data());
}

}  // namespace benchrnn::ref
#endif
