#include "ref/simd/dense.hpp"

#include <hwy/cache_control.h>

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "ref/simd/dense.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "ref/simd/stored-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace benchrnn::ref::HWY_NAMESPACE {

using Doubles = hn::ScalableTag<double>;
constexpr int64_t kWidth = hn::MaxLanes(Doubles());

// The matrix is taken in bands of lines, each of which prefetches the next.
constexpr int64_t kBandTerms = 12;

// NOLINTBEGIN(modernize-avoid-c-arrays): a vector may have no size.

// A vector holds neighbouring columns.
template <int Rows, int Vectors, class Stored>
HWY_INLINE void add_band(const DenseProduct& product, const Stored* matrix, int64_t terms,
                         const double* rows, double* result) {
  const Doubles doubles;
  hn::Vec<Doubles> sums[Rows][Vectors];
  for (int row = 0; row < Rows; ++row) {
    for (int64_t part = 0; part < Vectors; ++part)
      sums[row][part] = hn::LoadU(doubles, result + row * product.result_pitch + part * kWidth);
  }
  for (int64_t term = 0; term < terms; ++term, matrix += product.term_stride) {
    hwy::Prefetch(matrix + kBandTerms * product.term_stride);
    hn::Vec<Doubles> weights[Vectors];
    for (int64_t part = 0; part < Vectors; ++part)
      weights[part] = load_doubles(matrix + part * kWidth);
    for (int row = 0; row < Rows; ++row) {
      const auto factor = hn::Set(doubles, rows[row * product.terms + term]);
      for (int part = 0; part < Vectors; ++part)
        sums[row][part] = hn::MulAdd(factor, weights[part], sums[row][part]);
    }
  }
  for (int row = 0; row < Rows; ++row) {
    for (int64_t part = 0; part < Vectors; ++part)
      hn::StoreU(sums[row][part], doubles, result + row * product.result_pitch + part * kWidth);
  }
}

// A vector holds neighbouring terms.
template <int Rows, int Columns, class Stored>
HWY_INLINE void add_dots(const DenseProduct& product, const Stored* matrix, int64_t terms,
                         const double* rows, double* result) {
  const Doubles doubles;
  hn::Vec<Doubles> sums[Rows][Columns];
  for (auto& of_row : sums) std::ranges::fill(of_row, hn::Zero(doubles));
  for (int64_t term = 0; term < terms; term += kWidth) {
    hn::Vec<Doubles> weights[Columns];
    for (int column = 0; column < Columns; ++column)
      weights[column] = load_doubles(matrix + column * product.column_stride + term);
    for (int row = 0; row < Rows; ++row) {
      const auto factors = hn::LoadU(doubles, rows + row * product.terms + term);
      for (int column = 0; column < Columns; ++column)
        sums[row][column] = hn::MulAdd(factors, weights[column], sums[row][column]);
    }
  }
  for (int row = 0; row < Rows; ++row) {
    for (int column = 0; column < Columns; ++column)
      result[row * product.result_pitch + column] += hn::ReduceSum(doubles, sums[row][column]);
  }
}

// NOLINTEND(modernize-avoid-c-arrays)

// A tile's sums take twelve registers, or eight.
constexpr int parts_for(int rows) { return rows == 4 ? 3 : 4; }

// Covers the whole vectors of the adjacent axis.
template <int Rows, class Stored>
void add_rows(const DenseProduct product, int first_row) {
  constexpr int kParts = parts_for(Rows);
  const auto* matrix = reinterpret_cast<const Stored*>(product.matrix);
  const double* rows = product.rows + first_row * product.terms;
  double* result = product.result + first_row * product.result_pitch;
  if (product.column_stride != 1) {
    const int64_t terms = product.terms / kWidth * kWidth;
    int64_t at = 0;
    for (; at + kParts <= product.columns; at += kParts)
      add_dots<Rows, kParts>(product, matrix + at * product.column_stride, terms, rows,
                             result + at);
    for (; at < product.columns; ++at)
      add_dots<Rows, 1>(product, matrix + at * product.column_stride, terms, rows, result + at);
    return;
  }
  for (int64_t first = 0; first < product.terms; first += kBandTerms) {
    const Stored* band = matrix + first * product.term_stride;
    const int64_t terms = std::min(kBandTerms, product.terms - first);
    int64_t at = 0;
    for (; at + kParts * kWidth <= product.columns; at += kParts * kWidth)
      add_band<Rows, kParts>(product, band + at, terms, rows + first, result + at);
    for (; at + kWidth <= product.columns; at += kWidth)
      add_band<Rows, 1>(product, band + at, terms, rows + first, result + at);
  }
}

template <class Stored>
void add_remainder(const DenseProduct& product) {
  const bool is_by_columns = product.column_stride == 1;
  const int64_t first_term = is_by_columns ? 0 : product.terms / kWidth * kWidth;
  const int64_t first_column = is_by_columns ? product.columns / kWidth * kWidth : 0;
  const auto* matrix = reinterpret_cast<const Stored*>(product.matrix);
  for (int64_t column = first_column; column < product.columns; ++column) {
    for (int64_t term = first_term; term < product.terms; ++term) {
      const double weight = hwy::ConvertScalarTo<float>(
          matrix[term * product.term_stride + column * product.column_stride]);
      for (int row = 0; row < product.row_count; ++row)
        product.result[row * product.result_pitch + column] +=
            product.rows[row * product.terms + term] * weight;
    }
  }
}

void multiply_stored(const DenseProduct& product) {
  with_stored_type(product.type, [product]<class Stored>(Stored) HWY_ATTR {
    int row = 0;
    for (; row + 4 <= product.row_count; row += 4) add_rows<4, Stored>(product, row);
    if (row < product.row_count) add_rows<2, Stored>(product, row);
    add_remainder<Stored>(product);
  });
}

}  // namespace benchrnn::ref::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace benchrnn::ref {

HWY_EXPORT(multiply_stored);

void multiply_dense(const DenseProduct& product) { HWY_DYNAMIC_DISPATCH(multiply_stored)(product); }

}  // namespace benchrnn::ref
#endif
