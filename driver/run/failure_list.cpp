#include "driver/run/failure_list.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "driver/model/usage_error.hpp"
#include "driver/options/arguments.hpp"
#include "driver/options/batch_words.hpp"
#include "driver/options/case_options.hpp"
#include "driver/options/descriptor.hpp"
#include "driver/options/files.hpp"
#include "driver/options/repro.hpp"
#include "driver/run/digest.hpp"

namespace benchrnn {
namespace {

using Condition = FailureList::Condition;
using Subject = FailureList::Subject;

bool matches(std::string_view globs, const std::string& text) {
  return std::ranges::any_of(split(globs, ','), [&](std::string_view glob) {
    return fnmatch(std::string(glob).c_str(), text.c_str(), FNM_CASEFOLD) == 0;
  });
}

std::string checked_faults(const std::string& globs) {
  std::vector<std::string> faults{"crash",    "timeout",     "unrepeatable", "error",  "refusal",
                                  "skip",     "input",       "memory",       "driver", "reference",
                                  "mistrust", "environment", "timing"};
  for (const ref::Tensor tensor : ref::kTensors) {
    for (const char* kind : {"", "overrun:", "damaged:"}) faults.push_back(kind + name_of(tensor));
  }
  for (const std::string_view glob : split(globs, ',')) {
    if (std::ranges::any_of(faults, [&](const std::string& fault) { return matches(glob, fault); }))
      continue;
    throw UsageError(fmt::format(
        "'{}' matches no fault; a fault is a tensor's name, crash, timeout and so on", glob));
  }
  return globs;
}

Condition option_condition(std::string_view name, const std::string& globs) {
  const CaseOption* option = find_case_option(name);
  if (option == nullptr) throw UsageError("no such option of a case; --help lists them");
  std::string usual;
  // A plain value is checked, and compared as a repro line spells it.
  for (const std::string_view glob : split(globs, ',')) {
    Case c;
    const bool is_plain = !glob.empty() && glob.find_first_of("*?[") == std::string_view::npos;
    if (is_plain) option->field.read(c, glob);
    usual += (is_plain ? option->field.write(c) : std::string(glob)) + ',';
  }
  usual.pop_back();
  return [=](const Subject& it) { return matches(usual, option->field.write(*it.result.source)); };
}

// SIZE or SIZE%N, then N or N*SIZE.
Condition size_condition(std::string_view left, char relation, std::string_view right) {
  const Names terms = split(left, '%');
  const auto* dimension = std::ranges::find(kDimensions, terms[0], &Dimension::key);
  if (dimension == kDimensions.end() || terms.size() > 2) {
    throw UsageError(
        "expected --OPTION=GLOB, a size such as t>1, name=GLOB, impl=GLOB, library=GLOB, "
        "fails=GLOB or sometimes");
  }
  const int64_t modulus =
      terms.size() == 1 ? INT64_MAX : read_integer(terms[1], 1, kLargestDimension);
  const Names factors = split(right, '*');
  const int64_t number = read_integer(factors[0], 0, kLargestDimension);
  const auto* unit = std::ranges::find(kDimensions, factors.back(), &Dimension::key);
  if (factors.size() != (unit == kDimensions.end() ? 1 : 2))
    throw UsageError("expected a number, or one such as 3*dhc");
  return [=](const Subject& it) {
    const ref::Problem& problem = it.result.source->problem;
    const int64_t bound = number * (unit == kDimensions.end() ? 1 : problem.*unit->size);
    const int64_t size = problem.*dimension->size % modulus;
    if (relation == '=') return size == bound;
    return relation == '<' ? size < bound : size > bound;
  };
}

Condition read_condition(const std::string& word) {
  const size_t at = std::min(word.find_first_of("<=>"), word.size() - 1);
  const std::string key = word.substr(0, at), value = word.substr(at + 1);
  if (word[at] != '=') return size_condition(key, word[at], value);
  if (key.starts_with("--")) return option_condition(key.substr(2), value);
  if (key == "name") return [=](const Subject& it) { return matches(value, it.result.name); };
  if (key == "library") return [=](const Subject& it) { return matches(value, it.library); };
  if (key != "impl") return size_condition(key, '=', value);
  return [=](const Subject& it) { return matches(value, it.result.measured.implementation); };
}

Condition read_named_condition(const std::string& word) try {
  require_plain_dashes(word);
  if (word.empty()) throw UsageError("empty quotes are no condition");
  return read_condition(word);
} catch (const UsageError& error) {
  throw UsageError(fmt::format("{}: {}", word, error.what()));
}

// Equal for two cases with the same problem, data and backend. The name is left out, since a shell
// may have removed its quotes.
std::string identity_of(Case c) {
  c.name.clear();
  return fmt::format("{} {} {}", c.backend, c.seed, problem_line(c));
}

// Holds for exactly the cases that a pasted command runs.
Condition same_case_condition(const std::vector<std::string>& words) {
  std::set<std::string> identities;
  FileCache files;
  read_arguments(words, files, [&](const CaseGroup& group) {
    if (group.size > 10'000) throw UsageError("a pasted command is limited to 10,000 cases");
    group.expand([&](const Case& c) { identities.insert(identity_of(c)); });
  });
  if (identities.empty()) throw UsageError("the pasted command has no problem");
  return [=](const Subject& it) { return identities.contains(identity_of(*it.result.source)); };
}

}  // namespace

FailureList::Entry FailureList::read_entry(std::string_view line) {
  Entry entry;
  BatchWords words(line);
  std::vector<std::string> given;
  while (const auto word = words.next()) {
    if (*word == ":") break;
    try {
      if (*word == "sometimes") {
        entry.may_pass = true;
      } else if (word->starts_with("fails=")) {
        entry.faults = checked_faults(word->substr(word->find('=') + 1));
      } else {
        given.push_back(*word);
      }
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("{}: {}", *word, error.what()));
    }
  }
  entry.reason = words.rest();
  if (words.pasted_line() != 0 || std::ranges::count(given, "--rnn") > 0) {
    entry.conditions = {same_case_condition(given)};
    if (entry.reason.empty()) entry.reason = "listed by its repro line";
  } else {
    std::ranges::transform(given, std::back_inserter(entry.conditions), read_named_condition);
  }
  require_text(entry.reason);
  if (entry.reason.empty() || entry.conditions.empty()) {
    throw UsageError("expected conditions, then ' : ' and the reason");
  }
  return entry;
}

FailureList::FailureList(const std::filesystem::path& path) {
  const std::string text = read_text_file(path);
  int64_t number = 0;
  uint64_t digest = 0;
  for (const std::string_view line :
       split(text, text.find('\n') == std::string::npos ? '\r' : '\n')) {
    ++number;
    try {
      if (!BatchWords(line).next()) continue;
      entries_.push_back(read_entry(line));
      digest = digest_of(BatchWords(line).rest(), digest);
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("{}:{}: {}", path.string(), number, error.what()));
    }
  }
  digest_ = fmt::format("-{:016x}", digest);
}

bool FailureList::Entry::holds_for(const Subject& subject) const {
  return std::ranges::all_of(conditions, [&](const Condition& holds) { return holds(subject); });
}

std::string FailureList::reason_for_faults(const Subject& subject) const {
  std::vector<std::string> uncovered = subject.result.faults;
  std::string reason;
  for (const Entry& entry : entries_) {
    if (!entry.holds_for(subject)) continue;
    const auto is_covered = [&](const std::string& fault) { return matches(entry.faults, fault); };
    const bool covers_some = std::erase_if(uncovered, is_covered) > 0;
    if (reason.empty() && covers_some && is_covered(subject.result.faults[0]))
      reason = entry.reason;
  }
  return uncovered.empty() ? reason : "";
}

std::string FailureList::reason_to_fail(const Subject& subject) const {
  const auto found = std::ranges::find_if(
      entries_, [&](const Entry& entry) { return !entry.may_pass && entry.holds_for(subject); });
  return found == entries_.end() ? "" : found->reason;
}

}  // namespace benchrnn
