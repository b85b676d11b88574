#include "variant.hpp"

#include <algorithm>
#include <sstream>
#include <stdexcept>
#include <string_view>
#include <vector>

namespace test_backend {
namespace {

using Names = std::vector<std::string_view>;

// Visits each choice with the names of its values.
void for_each_choice(auto& variant, const auto& visit) {
  visit(variant.activations, Names{"libm", "eigen", "mlas", "onnxruntime", "exp", "exp2", "fast"});
  visit(variant.sums, Names{"sequential", "lanes", "blocked", "split_k", "pairwise"});
  visit(variant.bias, Names{"bias_between", "bias_first", "bias_last"});
  visit(variant.gates, Names{"stored_gates", "f32_gates", "recomputed", "rounded_gates"});
  visit(variant.gradients, Names{"by_row", "all_steps", "per_step"});
  visit(variant.fma, Names{"no_fma", "fma"});
  visit(variant.stored_input, Names{"f32_input", "stored_input"});
  visit(variant.f32_state, Names{"stored_state", "f32_state"});
  visit(variant.rounded_cell, Names{"f32_cell", "rounded_cell"});
  visit(variant.expanded, Names{"factored", "expanded"});
}

void mix(Variant& variant, Draw& draw) {
  for_each_choice(variant, [&]<class Choice>(Choice& choice, Names names) {
    std::erase(names, "fast");
    choice = static_cast<Choice>(draw.below(std::ssize(names)));
  });
}

void choose(Variant& variant, const std::string& word) {
  std::string known = "plain mixed";
  bool found = word == "plain";
  for_each_choice(variant, [&]<class Choice>(Choice& choice, const Names& names) {
    for (const std::string_view name : names) known.append(" ").append(name);
    const auto name = std::ranges::find(names, word);
    if (name == names.end()) return;
    choice = static_cast<Choice>(name - names.begin());
    found = true;
  });
  if (!found) throw std::runtime_error("'" + word + "' names no variant; expected: " + known);
}

}  // namespace

Variant Variant::parse(const std::string& words, Draw draw) {
  Variant variant;
  std::istringstream stream(words);
  for (std::string word; std::getline(stream, word, '+');) {
    if (word == "mixed") {
      mix(variant, draw);
    } else {
      choose(variant, word);
    }
  }
  return variant;
}

std::string Variant::suffix() const {
  std::string text;
  for_each_choice(*this, [&](auto choice, const Names& names) {
    if (const auto index = static_cast<size_t>(choice)) text.append("+").append(names[index]);
  });
  return text;
}

}  // namespace test_backend
