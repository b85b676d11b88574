// benchdnn's grammar: words read left to right, where each problem takes the options in force.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "driver/options/run_options.hpp"
#include "driver/options/settings.hpp"

namespace benchrnn {

// The words that are neither a case's options nor the run's, with their help.
struct Directive {
  std::string_view name, values, help;
};
const std::vector<Directive>& directives();

// Some cases that have not been made yet.
struct CaseGroup {
  const Settings& settings;
  double size;
  std::function<void(const CaseVisitor&)> expand;
};

// Each file is read once, so that every pass over the arguments sees the same words.
using FileCache = std::map<std::filesystem::path, std::string>;

// Throws a UsageError that names the file, line and word of a mistake.
RunSettings read_arguments(const std::vector<std::string>& words, FileCache& files,
                           const std::function<void(const CaseGroup&)>& visit);

}  // namespace benchrnn
