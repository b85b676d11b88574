// How far a bug has moved the outputs.
#pragma once

#include <string>

#include "site.hpp"

namespace test_backend {

struct Effect {
  // The largest change of an output element, in units of the problem's rounding: quanta in int8,
  // and otherwise unit roundoffs of the element or of its tensor's rms, whichever is larger.
  double roundings = 0;
  int tensor = BENCHRNN_DST_LAYER;

  [[nodiscard]] std::string describe() const;
};

Effect measure_effect(const Site& site, const Snapshot& correct);

}  // namespace test_backend
