#include "driver/options/settings.hpp"

#include <algorithm>

namespace benchrnn {
namespace {

size_t position_of(const CaseOption& option) { return &option - case_options().data(); }

}  // namespace

void Settings::set(const CaseOption& option, std::string_view value) {
  std::vector<std::string>& items = items_[position_of(option)];
  items.clear();
  // As in benchdnn, an implementation filter replaces its opposite.
  if (option.name.ends_with("impl") && option.name != "pick-impl") {
    const std::string prefix = option.name.starts_with("global-") ? "global-" : "";
    items_[position_of(*find_case_option(prefix + "impl"))].clear();
    items_[position_of(*find_case_option(prefix + "skip-impl"))].clear();
  }
  if (value.empty()) return;
  for (const std::string_view item : option.nesting == 0 ? Names{value} : split(value, ',')) {
    Case checked;
    option.field.read(checked, item);
    items.emplace_back(item);
  }
}

void Settings::reset() {
  for (const CaseOption& option : case_options()) {
    if (option.scope == Scope::problem) items_[position_of(option)].clear();
  }
}

void Settings::reset_case() {
  reset();
  for (const char* name : {"seed", "fill", "data", "activation-error"})
    set(*find_case_option(name), "");
}

const std::vector<std::string>& Settings::items(const CaseOption& option) const {
  return items_[position_of(option)];
}

void Settings::apply(const CaseOption& option, size_t item, Case& c) const {
  option.field.read(c, items(option)[item]);
}

Case Settings::first_case() const {
  Case c;
  for (const CaseOption& option : case_options()) {
    if (!items(option).empty()) apply(option, 0, c);
  }
  return c;
}

double Settings::combinations() const {
  double count = 1;
  for (const auto& items : items_) count *= static_cast<double>(std::max<size_t>(items.size(), 1));
  return count;
}

void Settings::expand(const Descriptor& descriptor, const CaseVisitor& visit) const {
  struct Digit {
    const CaseOption* option;
    size_t item = 0;
  };
  std::vector<Digit> digits;
  for (const CaseOption& option : case_options()) {
    if (items(option).size() > 1) digits.push_back({&option});
  }
  std::ranges::sort(digits, std::greater(),
                    [](const Digit& digit) { return digit.option->nesting; });

  Case c = first_case();
  c.name = descriptor.name;
  for (bool has_next = true; has_next;) {
    set_shape(c, descriptor.shape);
    visit(c);
    has_next = std::ranges::any_of(digits, [&](Digit& digit) {
      digit.item = (digit.item + 1) % items(*digit.option).size();
      apply(*digit.option, digit.item, c);
      return digit.item != 0;
    });
  }
}

void set_shape(Case& c, const ref::Shape& shape) {
  static_cast<ref::Shape&>(c.problem) = shape;
  if (c.layers_override != 0) c.problem.layers = c.layers_override;
  if (c.steps_override != 0) c.problem.steps = c.steps_override;
  if (c.batch_override != 0) c.problem.batch = c.batch_override;
}

}  // namespace benchrnn
