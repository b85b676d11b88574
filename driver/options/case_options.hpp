// The options that apply to the problems after them. A new option is one row of the table.
#pragma once

#include <string_view>
#include <vector>

#include "driver/model/case.hpp"
#include "driver/options/field.hpp"

namespace benchrnn {

// What --reset does to an option.
enum class Scope : uint8_t { problem, run };

// Whether an option is in a repro line.
enum class Shown : uint8_t {
  before_driver,  // when it is not the default, or with --canonical; before --rnn
  changed,        // likewise, after --rnn
  only_changed,   // not even with --canonical
  always,
  never,
};

struct CaseOption {
  std::string_view name;
  Scope scope;
  Shown shown;
  // 0: one value. Otherwise a comma list that multiplies cases; the lowest varies slowest.
  int nesting;
  Field<Case> field;
  std::string_view help;  // empty: left out of --help
};

// In the order of a repro line.
const std::vector<CaseOption>& case_options();
// Null if there is none.
const CaseOption* find_case_option(std::string_view name);

// The value of the named option, as it would be typed.
std::string option_value(const Case& c, std::string_view name);

}  // namespace benchrnn
