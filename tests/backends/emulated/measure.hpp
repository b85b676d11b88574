// How far a bug moves the outputs, against rounding and against how far correct variants differ.
// It runs on copies of the tensors.
#pragma once

#include "bugs.hpp"
#include "draw.hpp"
#include "effect.hpp"
#include "variant.hpp"

namespace test_backend {

// Each batch row of each layer and direction is measured on its own scale. A bug that spans runs is
// measured after a load of zeros, on the second run of these tensors.
Effect measure_bug(const benchrnn_problem& problem, const TensorViews& tensors,
                   const Variant& variant, const Bug& bug, Draw draw);

}  // namespace test_backend
