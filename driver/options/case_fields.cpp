#include "driver/options/case_fields.hpp"

#include <strings.h>

#include <algorithm>

#include "driver/model/usage_error.hpp"
#include "driver/options/pattern.hpp"
#include "ref/cells/cell.hpp"

namespace benchrnn::case_fields {
namespace {

using Text = std::string_view;

const Names& tag_names() {
  static const Names names{"any", "abx",   "tnc",   "abc",   "ntc",
                           "bac", "ldigo", "abcde", "ldgoi", "abdec"};
  return names;
}

Tag read_tag(Text text, const Names& allowed) {
  return Tag(read_choice(allowed[read_choice(text, allowed)], tag_names()));
}

Tag read_sequence_tag(Text text) {
  return read_tag(text, {"any", "abx", "tnc", "abc", "ntc", "bac"});
}

Text name_of(Tag tag) { return tag_names()[static_cast<size_t>(tag)]; }

// Values such as "a+c": each name switches on one member of the set.
template <class Set>
Field<Case> plus_separated(auto member, const Names& names, const std::vector<bool Set::*>& flags) {
  return {"none|" + join(names, "+"),
          [=](Case& c, Text text) {
            Set& set = std::invoke(member, c) = Set();
            Names with_none = names;
            with_none.emplace_back("none");
            for (const Text part : split(text, '+')) {
              const size_t at = read_choice(part, with_none);
              if (at < flags.size()) set.*flags[at] = true;
            }
          },
          [=](const Case& c) {
            Names on;
            for (size_t at = 0; at < flags.size(); ++at) {
              if (std::invoke(member, c).*flags[at]) on.push_back(names[at]);
            }
            return on.empty() ? "none" : join(on, "+");
          }};
}

// Reads "", "+tlb" or "+tlb:1.5G".
size_t read_tlb_bytes(Text text) {
  constexpr Text kSized = "+tlb:";
  if (text.empty()) return 0;
  if (text == "+tlb") return size_t{1} << 30;
  const size_t unit = Text("MmGg").find(text.back());
  if (!text.starts_with(kSized) || unit == Text::npos)
    throw UsageError("expected +tlb, or +tlb:SIZE such as 64M or 1G");
  const Text number = text.substr(kSized.size(), text.size() - kSized.size() - 1);
  return static_cast<size_t>(read_real(number, 0, 1e6) * (unit < 2 ? 0x1p20 : 0x1p30));
}

// Reads NAME[:ALPHA[:BETA]]. ONNX's spelling, such as HardSigmoid, is accepted too.
ref::Function read_function(Text text) {
  const Names parts = split(text, ':');
  Names names;
  std::vector<std::string> run_together;
  for (const ref::FunctionFacts& facts : ref::all_functions()) {
    names.push_back(facts.name);
    std::erase(run_together.emplace_back(facts.name), '_');
  }
  const auto found = std::ranges::find_if(run_together, [&](const std::string& name) {
    return strcasecmp(name.c_str(), std::string(parts[0]).c_str()) == 0;
  });
  const size_t kind =
      found != run_together.end() ? found - run_together.begin() : read_choice(parts[0], names);
  const ref::FunctionFacts& facts = ref::all_functions()[kind];
  if (std::ssize(parts) > 1 + facts.parameters) {
    constexpr std::array kTaken{"no alpha", "an alpha, and no beta", "only an alpha and a beta"};
    throw UsageError(fmt::format("{} takes {}", facts.name, kTaken[facts.parameters]));
  }
  const auto parameter = [&](size_t at, float usual) {
    return at < parts.size() ? static_cast<float>(read_real(parts[at], -1e6, 1e6)) : usual;
  };
  return {ref::FunctionKind(kind), parameter(1, facts.alpha), parameter(2, facts.beta)};
}

std::string write_function(const ref::Function& function) {
  const ref::FunctionFacts& facts = function.facts();
  std::string text(facts.name);
  if (function == ref::Function{function.kind, facts.alpha, facts.beta}) return text;
  text += fmt::format(":{}", function.alpha);
  return facts.parameters == 2 ? fmt::format("{}:{}", text, function.beta) : text;
}

}  // namespace

Field<Case> cell() {
  Names names;
  for (const ref::Cell& cell : ref::all_cells()) names.push_back(cell.name);
  return Fields<Case>::choice([](auto& c) -> auto& { return c.problem.cell; }, names);
}

Field<Case> functions() {
  const auto read = [](Case& c, Text text) {
    c.problem.functions.clear();
    if (text == "default") return;
    for (const Text part : split(text, '+')) c.problem.functions.push_back(read_function(part));
  };
  return {"NAME[:ALPHA[:BETA]]+...", read, [](const Case& c) {
            std::string text;
            for (const ref::Function& function : c.problem.functions)
              text.append(text.empty() ? "" : "+").append(write_function(function));
            return text.empty() ? "default" : text;
          }};
}

Field<Case> config() {
  Names names;
  for (const Config& config : kConfigs) names.push_back(config.name);
  return {join(names, "|"),
          [=](Case& c, Text text) { c.config = &kConfigs[read_choice(text, names)]; },
          [](const Case& c) { return std::string(c.config->name); }};
}

Field<Case> tags() {
  const auto read = [](Case& c, Text text) {
    Names parts = split(text, ':');
    if (parts.size() == 1 && read_sequence_tag(text) <= Tag::abx) parts.assign(3, text);
    if (parts.size() != 3)
      throw UsageError("expected any, abx or SRC:WEI:DST, such as tnc:any:tnc");
    c.tags = {read_sequence_tag(parts[0]),
              read_tag(parts[1], {"any", "abx", "ldigo", "abcde", "ldgoi", "abdec"}),
              read_sequence_tag(parts[2])};
  };
  return {"SRC:WEI:DST", read, [](const Case& c) {
            return fmt::format("{}:{}:{}", name_of(c.tags.source), name_of(c.tags.weights),
                               name_of(c.tags.destination));
          }};
}

Field<Case> gradient_tags() {
  const auto read = [](Case& c, Text text) {
    const Names parts = split(text, ':');
    if (parts.size() != 2) throw UsageError("expected SRC:DST, such as tnc:ntc");
    c.gradient_tags = {read_sequence_tag(parts[0]), Tag::any, read_sequence_tag(parts[1])};
  };
  return {"SRC:DST", read, [](const Case& c) {
            if (!c.gradient_tags) return std::string();
            return fmt::format("{}:{}", name_of(c.gradient_tags->source),
                               name_of(c.gradient_tags->destination));
          }};
}

Field<Case> padding() {
  return plus_separated<Padding>(
      &Case::padding, {"src", "dst", "states", "gradients"},
      {&Padding::source, &Padding::destination, &Padding::states, &Padding::gradients});
}

Field<Case> omissions() {
  using ref::Omissions;
  return plus_separated<Omissions>(
      [](auto& c) -> auto& { return c.problem.omitted; },
      {"src_iter", "dst_iter", "diff_dst_iter", "bias"},
      {&Omissions::src_iter, &Omissions::dst_iter, &Omissions::diff_dst_iter, &Omissions::bias});
}

Field<Case> flags() {
  return {
      "O",
      [](Case& c, Text text) { c.overwrite_flag = !text.empty() && read_choice(text, {"O"}) == 0; },
      [](const Case& c) { return c.overwrites() ? "O" : ""; }};
}

Field<Case> math() {
  static const Names names{"strict", "tf32", "f16", "bf16", "any"};
  const auto read = [](Case& c, Text text) {
    const size_t colon = text.find(':');
    c.problem.math = ref::Math(read_choice(text.substr(0, colon), names));
    c.math_applies_to_integers = colon != Text::npos && read_boolean(text.substr(colon + 1));
  };
  return {join(names, "|"), read, [](const Case& c) {
            return std::string(names[static_cast<size_t>(c.problem.math)]) +
                   (c.math_applies_to_integers ? ":true" : "");
          }};
}

Field<Case> deterministic() {
  return {"BOOL", [](Case& c, Text text) { c.deterministic_flag = read_boolean(text); },
          [](const Case& c) { return fmt::to_string(c.is_deterministic()); }};
}

Field<Case> engine() {
  const auto read = [](Case& c, Text text) {
    const size_t colon = text.find(':');
    const int64_t index = colon == Text::npos ? 0 : read_integer(text.substr(colon + 1), 0, 1023);
    c.engine = {read_choice(text.substr(0, colon), {"cpu", "gpu"}) == 1, static_cast<int>(index)};
  };
  return {"cpu|gpu[:N]", read, [](const Case& c) {
            const Engine engine = c.device();
            return (engine.is_gpu ? "gpu" : "cpu") +
                   (engine.index == 0 ? "" : fmt::format(":{}", engine.index));
          }};
}

Field<Case> thread_context(ThreadContext Case::* member) {
  static constexpr std::array kParts{&ThreadContext::threads, &ThreadContext::core_type,
                                     &ThreadContext::threads_per_core};
  static constexpr ThreadContext kAuto;
  const auto read = [=](Case& c, Text text) {
    const Names parts = split(text, ':');
    if (parts.size() > kParts.size()) throw UsageError("expected THREADS[:CORE_TYPE[:PER_CORE]]");
    c.*member = kAuto;
    for (size_t at = 0; at < parts.size(); ++at) {
      if (parts[at] == "auto" || parts[at] == "AUTO") continue;
      c.*member.*kParts[at] =
          static_cast<int>(read_integer(parts[at], kAuto.*kParts[at] + 1, 4096));
    }
  };
  return {"THREADS", read, [=](const Case& c) {
            std::string text;
            for (const auto part : kParts) {
              const int value = c.*member.*part;
              text.append(text.empty() ? "" : ":");
              text.append(value == kAuto.*part ? "auto" : fmt::to_string(value));
            }
            return text;
          }};
}

Field<Case> time_limit() {
  return {
      "MS",
      [](Case& c, Text text) { c.time_limit_ms = std::clamp(read_real(text, 0, 1e12), 10.0, 6e4); },
      [](const Case& c) { return fmt::to_string(c.time_limit()); }};
}

Field<Case> cold_cache() {
  static const Names names{"none", "wei", "all"};
  const auto read = [](Case& c, Text text) {
    const size_t plus = std::min(text.find('+'), text.size());
    c.cache = Cache(read_choice(text.substr(0, plus), names));
    c.cold_tlb = {read_tlb_bytes(text.substr(plus)), std::string(text.substr(plus))};
    if (c.cache == Cache::warm && plus < text.size()) throw UsageError("+tlb needs wei or all");
  };
  return {join(names, "|") + "[+tlb[:SIZE]]", read, [](const Case& c) {
            if (c.cache == Cache::warm) return std::string();
            return std::string(names[static_cast<size_t>(c.cache)]) + c.cold_tlb.text;
          }};
}

Field<Case> onnx_node() {
  const auto read = [](Case& c, Text text) {
    const size_t colon = text.rfind(':');
    if (!text.empty() && (colon == Text::npos || colon == 0))
      throw UsageError("expected FILE:N, such as model.onnx:0");
    c.onnx_model = text.substr(0, colon);
    c.onnx_node = text.empty() ? 0 : read_integer(text.substr(colon + 1), 0, INT32_MAX);
  };
  return {"FILE:N", read, [](const Case& c) {
            return c.onnx_model.empty() ? "" : fmt::format("{}:{}", c.onnx_model, c.onnx_node);
          }};
}

Field<Case> match() {
  return Fields<Case>::convert("REGEX", &Case::match, [](Text text) {
    const Pattern checked{std::string(text)};
    return text;
  });
}

Field<Case> mode_modifier() {
  return Fields<Case>::convert("P|M|PM", &Case::mode_modifier, [](Text text) {
    static const Names names{"P", "M", "PM", "MP"};
    return names[std::min<size_t>(read_choice(text, names), 2)];
  });
}

Field<Case> fixed(Text value, Text advice) {
  return {std::string(value),
          [=](Case& /*c*/, Text text) {
            if (text != value) throw UsageError(std::string(advice));
          },
          [=](const Case& /*c*/) { return std::string(value); }};
}

}  // namespace benchrnn::case_fields
