// tanh and the logistic function, as real libraries compute them in f32.
#pragma once

#include "variant.hpp"

namespace test_backend {

float tanh_of(const Variant& variant, float value);
float logistic_of(const Variant& variant, float value);

}  // namespace test_backend
