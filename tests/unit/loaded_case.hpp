// A case with its inputs filled, for tests that call the reference or the checker directly.
#pragma once

#include <string_view>

#include "driver/data/fill.hpp"
#include "driver/data/operands.hpp"
#include "driver/data/recipe.hpp"
#include "driver/options/repro.hpp"
#include "driver/options/words.hpp"

namespace benchrnn {

inline Case parse_case(std::string_view line) {
  const Names words = split(line, ' ');
  return case_from_words({words.begin(), words.end()});
}

inline Views shapes_of(const Case& c) {
  Views shapes;
  for (const ref::Tensor tensor : ref::kTensors) shapes[tensor] = layout_of(tensor, c).view;
  return shapes;
}

inline std::vector<double> values_of(const ref::View& view) {
  std::vector<double> values(view.elements());
  for (int64_t line = 0; line < view.lines(); ++line) {
    view.read(line, 0, std::span(values).subspan(line * view.width(), view.width()));
  }
  return values;
}

struct LoadedCase {
  explicit LoadedCase(std::string_view line)
      : c(parse_case(line)),
        problem(complete_problem(c)),
        operands(shapes_of(c), 0, {}),
        filling(fill_inputs(c, problem, operands.views())),
        views(operands.views()) {}

  Case c;
  ref::Problem problem;
  Operands operands;
  Filling filling;
  Views views;
};

}  // namespace benchrnn
