#include "driver/options/help.hpp"

#include "driver/options/arguments.hpp"

namespace benchrnn {
namespace {

constexpr std::string_view kIntroduction = R"(Usage: benchrnn [OPTION | PROBLEM]...
Checks and times RNN primitives.

A PROBLEM is lXtXmbXsicXslcXdhcXdicXnNAME: layers, steps, batch, and the channels of the state, the
input, the hidden layer and the projection. Only sic is required. Arguments are read left to
right: an option applies to the problems after it, and --option= restores its default. A comma list,
marked with ",...", runs each value.

  benchrnn --alg=VANILLA_LSTM --prop=FWD_I,BWD_DW l2t10mb32sic128
  benchrnn --mode=CP --t=200 --from-onnx=model.onnx

Exit status: 0 if nothing failed, 1 if a case failed, 2 for a mistake in the input.
)";

std::string entry(std::string_view name, std::string_view values, std::string_view help,
                  std::string_view default_value = {}) {
  return fmt::format("  --{}{}{}\n      {}{}\n", name, values.empty() ? "" : "=", values, help,
                     default_value.empty() ? "" : fmt::format(" [{}]", default_value));
}

std::string entries(Scope scope) {
  std::string text;
  for (const CaseOption& option : case_options()) {
    if (option.scope != scope || option.help.empty()) continue;
    text += entry(option.name, option.field.values + (option.nesting == 0 ? "" : ",..."),
                  option.help, option.field.write(Case()));
  }
  return text;
}

}  // namespace

std::string help_text() {
  std::string text = fmt::format("{}\nProblems:\n", kIntroduction);
  for (const Directive& word : directives()) text += entry(word.name, word.values, word.help);
  text += "\nProblem options, with their defaults in brackets:\n" + entries(Scope::problem);
  text += "\nOptions that --reset leaves alone:\n" + entries(Scope::run);
  text += "\nOptions of the whole run, wherever they stand:\n";
  for (const RunOption& option : run_options()) {
    const auto& field = option.field;
    text += entry(option.name, field.values, option.help,
                  field.values.empty() ? "" : field.write(RunSettings()));
  }
  return text;
}

}  // namespace benchrnn
