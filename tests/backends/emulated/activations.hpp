// tanh and the logistic function, as real libraries compute them in f32.
#pragma once

#include "benchrnn/backend.h"
#include "variant.hpp"

namespace test_backend {

float tanh_of(const Variant& variant, float value);
float logistic_of(const Variant& variant, float value);
float function_of(const Variant& variant, const benchrnn_function& function, float value);

}  // namespace test_backend
