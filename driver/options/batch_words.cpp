#include "driver/options/batch_words.hpp"

#include <algorithm>

namespace benchrnn {
namespace {

constexpr std::string_view kSpace = " \t\n\r\v\f";

}  // namespace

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

std::optional<std::string> BatchWords::next() {
  std::string word;
  while (true) {
    skip_space_and_comments();
    if (rest_.empty()) return word.empty() ? std::nullopt : std::optional(word);
    if (word.empty()) word_line_ = line_;
    const std::string_view part = rest_.substr(0, rest_.find_first_of(kSpace));
    rest_.remove_prefix(part.size());
    word.append(part);
    if (!part.ends_with('\\')) return word;
    word.pop_back();
  }
}

}  // namespace benchrnn
