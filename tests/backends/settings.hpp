// Test backends are configured through environment variables.
#pragma once

#include <cstdlib>
#include <stdexcept>
#include <string>

namespace test_backend {

inline std::string text_setting(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets variables
  return value == nullptr ? "" : value;
}

inline double number_setting(const char* name, double fallback) {
  const std::string text = text_setting(name);
  if (text.empty()) return fallback;
  char* end = nullptr;
  const double value = std::strtod(text.c_str(), &end);
  if (*end != '\0') throw std::runtime_error(std::string(name) + " is not a number: " + text);
  return value;
}

}  // namespace test_backend
