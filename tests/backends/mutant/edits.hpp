// Bugs that get one tensor's elements wrong. An input is edited in a private copy that the wrapped
// backend then runs on; an output is edited where it lies. Axes go by the tensor table's letters.
#pragma once

#include "precision.hpp"
#include "site.hpp"

namespace test_backend::edits {

Plant swap_slices(char axis);   // two neighbouring slices change places
Plant stray_vector(char axis);  // up to 8 channels come from the neighbouring slice
Plant reverse(char axis);
Plant transpose_tile(char axis, char other_axis);  // of up to 4 by 4

Plant drop_last(char axis);  // the last slice is 0
Plant drop_element();
Plant drop_all();
Plant clamp_negatives();
Plant clip_largest();  // magnitudes stop at 90% of the largest

Plant lower_precision(Precision precision);
Plant lower_precision_in_last(char axis, Precision precision);
Plant flush_small(float share_of_rms);
Plant scale_all(float factor);

Plant offset_element(float share_of_rms);
Plant offset_pair(float share_of_rms);  // opposite errors in neighbouring channels
Plant offset_quanta(float quanta);
Plant negate_element();
Plant set_element(float value);
Plant leave_element_unwritten();
Plant leave_last_unwritten(char axis);

// Sums that take in what lies in the stride padding.
Plant read_padding();
Plant multiply_padding_by_zero();

}  // namespace test_backend::edits
