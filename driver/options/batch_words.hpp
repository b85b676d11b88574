#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace benchrnn {

// The words of a batch file: split on white space, less # comments, and with a word that ends in
// a backslash joined to the next.
//
// Quotes keep spaces in a word, if they close on the same line. They may open at its start, after
// an option's = or in a problem's name. A name keeps its double quotes, as in benchdnn.
//
// A pasted command is the rest of a line after __REPRO:, __SHRUNK: or the path of benchdnn,
// benchrnn or scripts/run. What comes before it is dropped.
class BatchWords {
 public:
  explicit BatchWords(std::string_view text) : rest_(text) {}

  std::optional<std::string> next();
  // What has not been read, without the white space around it.
  [[nodiscard]] std::string_view rest() const;
  // Where the last word began.
  [[nodiscard]] int line() const { return word_line_; }
  // The line on which the last word's pasted command began; 0 if it is in none.
  [[nodiscard]] int pasted_line() const { return pasted_line_; }

 private:
  void skip_space_and_comments();
  void begin_line();
  bool take_quoted(std::string& word);

  std::string_view rest_;
  int line_ = 1, word_line_ = 1, begun_line_ = 0, pasted_line_ = 0;
};

// Throws a UsageError if a word processor has turned the word's dashes into another sign.
void require_plain_dashes(std::string_view word);

// The text with a plain space for each no-break, typographic or zero-width one.
std::string with_plain_spaces(std::string_view text);

}  // namespace benchrnn
