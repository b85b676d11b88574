#include "driver/options/repro.hpp"

#include <map>
#include <utility>

#include "driver/model/usage_error.hpp"
#include "driver/options/case_options.hpp"
#include "driver/options/descriptor.hpp"

namespace benchrnn {
namespace {

// Some defaults depend on the mode. The mode's own does not.
const std::vector<std::string>& default_values(Mode mode) {
  thread_local std::map<Mode, std::vector<std::string>> by_mode;
  std::vector<std::string>& values = by_mode[mode];
  if (!values.empty()) return values;
  Case plain;
  plain.mode = mode;
  for (const CaseOption& option : case_options()) {
    values.push_back(option.field.write(option.name == "mode" ? Case() : plain));
  }
  return values;
}

}  // namespace

std::vector<std::string> repro_words(const Case& c) {
  std::vector<std::string> words;
  words.reserve(16);
  const std::string* default_value = default_values(c.mode).data();
  bool is_before_driver = true;
  for (const CaseOption& option : case_options()) {
    const std::string& usual = *default_value++;
    if (option.shown == Shown::never) continue;
    if (option.shown != Shown::before_driver && std::exchange(is_before_driver, false)) {
      words.emplace_back("--rnn");
    }
    const std::string value = option.field.write(c);
    if (value != usual || option.shown == Shown::always ||
        (c.canonical && option.shown != Shown::only_changed)) {
      words.emplace_back("--").append(option.name).append("=").append(value);
    }
  }
  words.push_back(write_descriptor(c.problem, c.name));
  return words;
}

std::string repro_line(const Case& c, const std::vector<std::string>& words) {
  std::string line;
  line.reserve(256);
  for (size_t at = 0; at + 1 < words.size(); ++at) line.append(shell_quoted(words[at])).append(" ");
  return line.append(is_ordinary_name(c.name) ? words.back() : shell_quoted(words.back()));
}

std::string problem_line(Case c) {
  const Case plain;
  c.mode = plain.mode;
  c.mode_modifier = plain.mode_modifier;
  c.fixed_runs = plain.fixed_runs;
  c.backend = plain.backend;
  c.seed = plain.seed;
  c.pick = plain.pick;
  c.rerun = plain.rerun;
  c.canonical = plain.canonical;
  c.time_limit_ms.reset();
  std::vector<std::string> words = repro_words(c);
  std::erase(words, "--rnn");
  return repro_line(c, words);
}

Case case_from_words(const std::vector<std::string>& words) {
  Case c;
  for (const std::string_view word : std::span(words).first(words.size() - 1)) {
    const size_t equals = word.find('=');
    if (equals == std::string_view::npos || equals + 1 == word.size()) continue;
    const CaseOption* option = find_case_option(word.substr(2, equals - 2));
    if (option == nullptr) throw UsageError(fmt::format("{}: no such option", word));
    option->field.read(c, word.substr(equals + 1));
  }
  Descriptor descriptor = read_descriptor(words.back());
  static_cast<ref::Shape&>(c.problem) = descriptor.shape;
  c.name = std::move(descriptor.name);
  return c;
}

}  // namespace benchrnn
