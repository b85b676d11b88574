#pragma once

#include <regex.h>

#include <array>
#include <string>

#include "driver/model/usage_error.hpp"

namespace benchrnn {

// A POSIX extended regular expression, found anywhere in a text.
class Pattern {
 public:
  explicit Pattern(const std::string& expression) {
    const int error = regcomp(&compiled_, expression.c_str(), REG_EXTENDED | REG_NOSUB);
    if (error == 0) return;
    std::array<char, 128> message{};
    regerror(error, &compiled_, message.data(), message.size());
    throw UsageError(std::string("not a POSIX extended regular expression: ") + message.data());
  }
  Pattern(const Pattern&) = delete;
  Pattern& operator=(const Pattern&) = delete;
  ~Pattern() { regfree(&compiled_); }

  [[nodiscard]] bool is_in(const std::string& text) const {
    return regexec(&compiled_, text.c_str(), 0, nullptr, 0) == 0;
  }

 private:
  regex_t compiled_{};
};

}  // namespace benchrnn
