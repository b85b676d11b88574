#include "driver/run/known_failures.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "driver/model/usage_error.hpp"
#include "driver/options/batch_words.hpp"
#include "driver/options/case_options.hpp"
#include "driver/options/descriptor.hpp"
#include "driver/options/files.hpp"
#include "driver/report/summary.hpp"
#include "driver/run/digest.hpp"

namespace benchrnn {
namespace {

using Condition = std::function<bool(const Result&)>;

bool matches(std::string_view globs, const std::string& text) {
  return std::ranges::any_of(split(globs, ','), [&](std::string_view glob) {
    return fnmatch(std::string(glob).c_str(), text.c_str(), FNM_CASEFOLD) == 0;
  });
}

std::string checked_faults(const std::string& globs) {
  std::vector<std::string> faults{"crash", "timeout", "unrepeatable", "error",  "refusal",
                                  "skip",  "input",   "memory",       "driver", "reference"};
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
  return [=](const Result& result) { return matches(usual, option->field.write(*result.source)); };
}

Condition read_condition(const std::string& word) {
  const size_t at = std::min(word.find_first_of("<=>"), word.size() - 1);
  const std::string key = word.substr(0, at), value = word.substr(at + 1);
  const char relation = word[at];
  if (relation == '=' && key.starts_with("--")) return option_condition(key.substr(2), value);
  if (relation == '=' && key == "name") {
    return [=](const Result& result) { return matches(value, result.name); };
  }
  if (relation == '=' && key == "impl") {
    return [=](const Result& result) { return matches(value, result.measured.implementation); };
  }
  const auto* dimension = std::ranges::find(kDimensions, key, &Dimension::key);
  if (dimension == kDimensions.end()) {
    throw UsageError(
        "expected --OPTION=GLOB, a size such as t>1, name=GLOB, impl=GLOB, fails=GLOB or "
        "sometimes");
  }
  // N, or N*SIZE.
  const Names factors = split(value, '*');
  const int64_t number = read_integer(factors[0], 0, kLargestDimension);
  const auto* unit = std::ranges::find(kDimensions, factors.back(), &Dimension::key);
  if (factors.size() != (unit == kDimensions.end() ? 1 : 2))
    throw UsageError("expected a number, or one such as 3*dhc");
  return [=](const Result& result) {
    const int64_t bound =
        number * (unit == kDimensions.end() ? 1 : result.source->problem.*unit->size);
    const int64_t size = result.source->problem.*dimension->size;
    if (relation == '=') return size == bound;
    return relation == '<' ? size < bound : size > bound;
  };
}

}  // namespace

KnownFailures::Entry KnownFailures::read_entry(std::string_view line) {
  Entry entry;
  BatchWords words(line);
  bool is_in_reason = false;
  while (const auto word = words.next()) {
    if (*word == ":") {
      is_in_reason = true;
      break;
    }
    try {
      if (*word == "sometimes") {
        entry.may_pass = true;
      } else if (word->starts_with("fails=")) {
        entry.faults = checked_faults(word->substr(word->find('=') + 1));
      } else {
        entry.conditions.push_back(read_condition(*word));
      }
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("{}: {}", *word, error.what()));
    }
  }
  entry.reason = words.rest();
  require_text(entry.reason);
  if (!is_in_reason || entry.reason.empty() || entry.conditions.empty()) {
    throw UsageError("expected conditions, then ' : ' and the reason");
  }
  return entry;
}

KnownFailures::KnownFailures(const std::string& name) {
  std::filesystem::path path;
  try {
    path = find_input(name);
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("--known-failures={}: {}", name, error.what()));
  }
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

void KnownFailures::apply(Result& result) const {
  const bool has_passed = result.status == Status::passed && result.source->is_checked();
  if (!has_passed && !is_failure(result.status)) return;
  std::vector<std::string> unexplained = result.faults;
  const Entry* first = nullptr;
  for (const Entry& entry : entries_) {
    if (!std::ranges::all_of(entry.conditions,
                             [&](const Condition& holds) { return holds(result); })) {
      continue;
    }
    const size_t explained = std::erase_if(
        unexplained, [&](const std::string& fault) { return matches(entry.faults, fault); });
    if (first == nullptr && (explained > 0 || (has_passed && !entry.may_pass))) first = &entry;
  }
  if (first == nullptr || !unexplained.empty()) return;
  if (has_passed) {
    result.note = std::string(kUnexpectedPass) + first->reason;
  } else {
    result.status = Status::known_failure;
    result.reason = first->reason;
  }
}

}  // namespace benchrnn
