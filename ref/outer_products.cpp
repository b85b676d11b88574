#include "ref/outer_products.hpp"

#include "ref/simd/product.hpp"

namespace benchrnn::ref {

OuterProducts::OuterProducts(int64_t most_columns)
    : panels_(lanes_for(most_columns) * kPositions * kLanes) {}

void OuterProducts::start(int64_t first, int64_t count, int64_t columns) {
  first_ = first;
  count_ = count;
  panel_count_ = lanes_for(columns);
}

void OuterProducts::set_gradient(int64_t position, ConstChannels columns) {
  for (int64_t column = 0; column < panel_count_ * kLanes; ++column) {
    Lanes* panel = panels_.data() + (column / kLanes * count_ + position - first_) * kLanes;
    for (int lane = 0; lane < kLanes; ++lane) {
      panel[lane][column % kLanes] = column < std::ssize(columns) ? columns[column][lane] : 0;
    }
  }
}

void OuterProducts::add_to(Lanes* sums, const Series& operand) const {
  for (int64_t panel = 0; panel < panel_count_; ++panel) {
    multiply({as_doubles(operand[first_].data()), kLanes, 1, operand.width, kLanes,
              panels_.data() + panel * count_ * kLanes, sums + panel, panel_count_, false, count_,
              operand.stride * kLanes});
  }
}

}  // namespace benchrnn::ref
