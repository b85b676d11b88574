// Finding and loading backend modules. Only workers do, so the program starts without their
// libraries.
#pragma once

#include <string>

#include "benchrnn/backend.h"
#include "driver/model/case.hpp"

namespace benchrnn {

struct Module {
  const benchrnn_backend* backend;
  std::string library;      // another build of oneDNN, FILE.py:NAME, or empty
  std::string description;  // of the library and the device

  [[nodiscard]] benchrnn_device device_for(const Case& c) const;
};

// Loaded on first use. Throws a UsageError if the backend, its libraries or its device are missing.
const Module& module_for(const Case& c);

}  // namespace benchrnn
