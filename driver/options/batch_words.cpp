#include "driver/options/batch_words.hpp"

#include <algorithm>
#include <array>

#include "driver/model/usage_error.hpp"

namespace benchrnn {
namespace {

constexpr std::string_view kSpace = " \t\n\r\v\f";

// In bytes; 0 if the text starts with no such space.
size_t wide_space_at(std::string_view text) {
  constexpr auto kOthers =
      std::to_array<std::string_view>({"\u00A0", "\u202F", "\u205F", "\u2060", "\u3000", "\uFEFF"});
  if (text.empty() || static_cast<unsigned char>(text[0]) < 0x80) return 0;
  const std::string_view three = text.substr(0, 3);
  if (three.size() == 3 && three >= "\u2000" && three <= "\u200B") return 3;
  const auto* found = std::ranges::find_if(
      kOthers, [&](std::string_view space) { return text.starts_with(space); });
  return found == kOthers.end() ? 0 : found->size();
}

std::string_view first_line(std::string_view text) {
  return text.substr(0, text.find_first_of("\r\n"));
}

// Where a pasted command starts in the line; 0 if it holds none.
size_t pasted_start(std::string_view line) {
  bool is_first = true;
  for (size_t end = 0, start = 0; (start = line.find_first_not_of(kSpace, end)) != line.npos;) {
    end = std::min(line.find_first_of(kSpace, start), line.size());
    const std::string_view word = line.substr(start, end - start);
    const std::string_view file = word.substr(word.rfind('/') + 1);
    if (word == "__REPRO:" || word == "__SHRUNK:") return end;
    const bool is_program =
        file == "benchdnn" || file == "benchrnn" || word.ends_with("scripts/run");
    if (is_first && !word.starts_with('-') && is_program) return end;
    // A comment, or a known failure's reason, may quote a command.
    if (is_first && word.starts_with('-')) break;
    if (word == ":" || word.starts_with('#')) break;
    is_first = is_first && word == "$";
  }
  return 0;
}

}  // namespace

void require_plain_dashes(std::string_view word) {
  if (word.starts_with('-')) word.remove_prefix(1);
  const std::string_view first = word.substr(0, 3);
  if (first.size() == 3 && ((first >= "\u2010" && first <= "\u2015") || first == "\u2212"))
    throw UsageError(std::string(first) + " is a typographic dash; type -- before an option");
}

std::string with_plain_spaces(std::string_view text) {
  std::string plain;
  plain.reserve(text.size());
  while (!text.empty()) {
    const size_t space = wide_space_at(text);
    plain += space == 0 ? text[0] : ' ';
    text.remove_prefix(std::max<size_t>(space, 1));
  }
  return plain;
}

void BatchWords::skip_space_and_comments() {
  while (!rest_.empty()) {
    if (rest_.front() == '#') {
      rest_.remove_prefix(std::min(rest_.size(), rest_.find_first_of("\r\n")));
    } else if (kSpace.find(rest_.front()) != std::string_view::npos) {
      if (rest_.front() == '\n' || (rest_.front() == '\r' && !rest_.starts_with("\r\n"))) ++line_;
      rest_.remove_prefix(1);
    } else {
      return;
    }
  }
}

std::string_view BatchWords::rest() const {
  const std::string_view text = rest_.substr(0, rest_.find_last_not_of(kSpace) + 1);
  return text.substr(std::min(text.size(), text.find_first_not_of(kSpace)));
}

void BatchWords::begin_line() {
  const size_t start = pasted_start(first_line(rest_));
  pasted_line_ = start == 0 ? 0 : line_;
  begun_line_ = line_;
  rest_.remove_prefix(start);
}

// Returns whether a quotation starts here.
bool BatchWords::take_quoted(std::string& word) {
  const char quote = rest_.front();
  if (quote != '"' && quote != '\'') return false;
  const bool starts_name = word == "name=" || (!word.empty() && !word.starts_with('-') &&
                                               word.find('n') + 1 == word.size());
  const bool starts_value = word.starts_with("--") && word.find('=') + 1 == word.size();
  if (!word.empty() && !starts_value && !starts_name) return false;
  const bool keeps_quotes = starts_name && quote == '"';
  const size_t close = rest_.find_first_of(std::string{quote, '\r', '\n'}, 1);
  if (close == std::string_view::npos || rest_[close] != quote) return false;
  word.append(keeps_quotes ? rest_.substr(0, close + 1) : rest_.substr(1, close - 1));
  rest_.remove_prefix(close + 1);
  // A shell writes a quote inside quotes like this.
  while (quote == '\'' && rest_.starts_with("\\''")) {
    const size_t end = std::min(rest_.find_first_of("'\r\n", 3), rest_.size());
    word.append("'").append(rest_.substr(3, end - 3));
    rest_.remove_prefix(end + (rest_.substr(end).starts_with('\'') ? 1 : 0));
  }
  return true;
}

std::optional<std::string> BatchWords::next() {
  skip_space_and_comments();
  while (!rest_.empty() && begun_line_ != line_) {
    begin_line();
    skip_space_and_comments();
  }
  if (rest_.empty()) return std::nullopt;
  word_line_ = line_;
  std::string word;
  const auto is_at_end = [&] { return rest_.empty() || kSpace.find(rest_.front()) != kSpace.npos; };
  while (!is_at_end()) {
    if (take_quoted(word)) continue;
    word += rest_.front();
    rest_.remove_prefix(1);
    if (word.back() != '\\' || !is_at_end()) continue;
    word.pop_back();
    skip_space_and_comments();
    begun_line_ = line_;
    if (word.empty() && rest_.empty()) return std::nullopt;
  }
  return word;
}

}  // namespace benchrnn
