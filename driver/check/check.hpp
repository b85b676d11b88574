#pragma once

#include <functional>

#include "driver/check/findings.hpp"
#include "driver/data/initial_gradient.hpp"
#include "ref/model.hpp"

namespace benchrnn {

// Compares the outputs that the model's tensors hold with the reference. `activation_error` is the
// largest absolute error that tanh and logistic may have, in f32 roundoffs. A second look may
// be long, so `on_progress` is called after each noisy run, on any thread.
Findings check_outputs(
    const ref::Model& model, const InitialGradients& initial, double activation_error,
    const std::function<void()>& on_progress = [] {});

// How far each element of each output may be from a reference that runs free, in row-major order.
// Infinite where a correct kernel may be anywhere.
ref::PerTensor<std::vector<double>> element_bounds(const ref::Model& model,
                                                   const InitialGradients& initial,
                                                   double activation_error,
                                                   const std::function<void()>& on_progress);

}  // namespace benchrnn
