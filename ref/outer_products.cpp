#include "ref/outer_products.hpp"

#include <algorithm>

#include "ref/simd/product.hpp"

namespace benchrnn::ref {

void add_sums(double* sums, const Series& gradient, int64_t first, int64_t count) {
  for (int64_t position = first; position < first + count; ++position) {
    for (int64_t at = 0; at < gradient.width; ++at) sums[at] += total(gradient[position][at]);
  }
}

void OuterProducts::set_gradient(const Series& gradient, int64_t first, int64_t count,
                                 int64_t columns, std::span<const double> multipliers) {
  first_ = first;
  count_ = count;
  panels_.resize(lanes_for(columns) * count * kLanes);
  for (int64_t position = 0; position < count; ++position) {
    columns_.assign(lanes_for(columns) * kLanes, Lanes{});
    for (int64_t start = 0; start < gradient.width; start += columns) {
      for (int64_t at = start; at < std::min(gradient.width, start + columns); ++at)
        add_scaled(columns_[at - start], multipliers[at], gradient[first + position][at]);
    }
    for (size_t column = 0; column < columns_.size(); ++column) {
      Lanes* panel = &panels_[(column / kLanes * count + position) * kLanes];
      for (int lane = 0; lane < kLanes; ++lane)
        panel[lane][column % kLanes] = columns_[column][lane];
    }
  }
}

void OuterProducts::add_to(Lanes* sums, const Series& operand) const {
  const int64_t panel_count = std::ssize(columns_) / kLanes;
  for (int64_t panel = 0; panel < panel_count; ++panel) {
    multiply({as_doubles(operand[first_].data()), kLanes, 1, operand.width, kLanes,
              &panels_[panel * count_ * kLanes], sums + panel, panel_count, false, count_,
              operand.stride * kLanes});
  }
}

}  // namespace benchrnn::ref
