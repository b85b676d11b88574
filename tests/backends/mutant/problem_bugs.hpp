// Bugs that compute a slightly different problem from the one asked for.
#pragma once

#include "site.hpp"

namespace test_backend::problem_bugs {

Plant shift_slope(float offset);
Plant lower_math(benchrnn_math math);
Plant scale_linear_gate(float factor);
void wrong_activation(Site& site);
void wrong_direction(Site& site);
void ignore_lengths(Site& site);
void shorten_row(Site& site);
void neighbouring_scale(Site& site);  // for one channel
void first_scale_everywhere(Site& site);
void wrong_data_shift(Site& site);
void truncate_states(Site& site);  // in int8, where they should be rounded

}  // namespace test_backend::problem_bugs
