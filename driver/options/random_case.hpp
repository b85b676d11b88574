#pragma once

#include "driver/options/settings.hpp"

namespace benchrnn {

// A valid case that favours what breaks kernels. An option that has been set keeps to its list;
// the rest are drawn. It depends on the settings and the number alone.
Case random_case(const Settings& settings, int64_t number);

}  // namespace benchrnn
