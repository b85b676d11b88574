// The options in force at one point of the command line, and the cases that they make.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "driver/options/case_options.hpp"
#include "driver/options/descriptor.hpp"

namespace benchrnn {

using CaseVisitor = std::function<void(const Case&)>;

class Settings {
 public:
  // An empty value restores the default.
  void set(const CaseOption& option, std::string_view value);
  void reset();
  // As reset(), and also resets the options that choose the data, such as --seed.
  void reset_case();

  // Empty while the option has its default.
  [[nodiscard]] const std::vector<std::string>& items(const CaseOption& option) const;
  // Sets the option in `c` to one of its items.
  void apply(const CaseOption& option, size_t item, Case& c) const;
  // The case with each option's first item.
  [[nodiscard]] Case first_case() const;
  // How many cases a descriptor makes, before --match and --repeats-per-prb.
  [[nodiscard]] double combinations() const;
  void expand(const Descriptor& descriptor, const CaseVisitor& visit) const;

 private:
  std::vector<std::vector<std::string>> items_{case_options().size()};
};

// Gives the case this shape, but for what --l, --t and --mb override.
void set_shape(Case& c, const ref::Shape& shape);

}  // namespace benchrnn
