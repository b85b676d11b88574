#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace benchrnn {

// The words of a batch file: split on white space, less # comments, and with a word that ends in
// a backslash joined to the next.
class BatchWords {
 public:
  explicit BatchWords(std::string_view text) : rest_(text) {}

  std::optional<std::string> next();
  // What has not been read, without the white space around it.
  [[nodiscard]] std::string_view rest() const;
  // Where the last word began.
  [[nodiscard]] int line() const { return word_line_; }

 private:
  void skip_space_and_comments();

  std::string_view rest_;
  int line_ = 1, word_line_ = 1;
};

}  // namespace benchrnn
