#pragma once

#include <span>
#include <vector>

#include "ref/pieces.hpp"
#include "ref/tensor.hpp"

namespace benchrnn {

// Writes what make(line, index of its first element, values) gives, for every line, on all threads.
template <class Make>
void write_lines(const ref::View& view, const Make& make) {
  constexpr int64_t kPieceElements = 1 << 17;
  ref::in_pieces(view.lines(), kPieceElements / view.width() + 1, [&](int64_t first, int64_t last) {
    std::vector<float> values(view.width());
    ref::Index index = view.index_of(first, 0);
    for (int64_t line = first; line < last; ++line) {
      make(line, index, std::span(values));
      view.write(index, values);
      for (int axis = view.rank - 2; axis >= 0 && ++index[axis] == view.dims[axis]; --axis) {
        index[axis] = 0;
      }
    }
  });
}

}  // namespace benchrnn
