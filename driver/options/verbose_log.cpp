#include "driver/options/verbose_log.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <map>

#include "driver/model/config.hpp"
#include "driver/model/usage_error.hpp"
#include "driver/options/descriptor.hpp"
#include "driver/options/files.hpp"
#include "driver/options/words.hpp"

namespace benchrnn {
namespace {

using Text = std::string_view;

// Such as "src_layer:f32::blocked:bac:4x9x1:f0 bias:f32:a:blocked:abcd::f0". Each entry is a name
// and its parts, with colons between.
class Entries {
 public:
  explicit Entries(Text text) {
    for (const Text entry : split(text, ' '))
      parts_[entry.substr(0, entry.find(':'))] = split(entry, ':');
  }

  [[nodiscard]] bool has(Text name) const { return parts_.contains(name); }
  [[nodiscard]] Text part(Text name, size_t at = 1) const {
    const auto found = parts_.find(name);
    return found == parts_.end() || at >= found->second.size() ? Text() : found->second[at];
  }

 private:
  std::map<Text, Names> parts_;
};

constexpr size_t kType = 1, kProperties = 2, kLayout = 4, kStrides = 5;

Text translate(Text value, const Names& from, const Names& to) {
  return to[read_choice(value, from)];
}

Text config_of(const Entries& tensors) {
  const auto fits = [&](Text name, ref::Type type) {
    return !tensors.has(name) || tensors.part(name, kType) == format_of(type).name;
  };
  const auto* config = std::ranges::find_if(kConfigs, [&](const Config& it) {
    return fits("src_layer", it.src_layer) && fits("src_iter", it.src_iter) &&
           fits("dst_layer", it.dst_layer) && fits("dst_iter", it.dst_iter) &&
           fits("bias", it.bias_and_cell_state);
  });
  if (config == kConfigs.end()) throw UsageError("no --cfg has these types");
  return config->name;
}

// A layout that the library chose, which the log marks with an "a", becomes `any`.
Text tag_of(const Entries& tensors, Text name, const Names& named) {
  const Text layout = tensors.part(name, kLayout);
  const bool is_named = tensors.part(name, kProperties).find('a') == Text::npos;
  return is_named && std::ranges::count(named, layout) > 0 ? layout : "any";
}

std::string layout_options(const Entries& tensors, bool is_backward) {
  const Names sequences{"abc", "bac"};
  const auto tag = [&](Text name) { return tag_of(tensors, name, sequences); };
  std::string text =
      fmt::format(" --tag={}:{}:{}", tag("src_layer"),
                  tag_of(tensors, is_backward ? "diff_wei_layer" : "wei_layer", {"abcde", "abdec"}),
                  tag("dst_layer"));
  if (is_backward &&
      (tag("diff_src_layer") != tag("src_layer") || tag("diff_dst_layer") != tag("dst_layer"))) {
    text += fmt::format(" --diff-tag={}:{}", tag("diff_src_layer"), tag("diff_dst_layer"));
  }
  text += " --pad=none";
  for (const auto& [name, padding] :
       std::initializer_list<std::pair<Text, Text>>{{"src_layer", "src"},
                                                    {"dst_layer", "dst"},
                                                    {"src_iter", "states"},
                                                    {"dst_iter", "states"},
                                                    {"diff_src_layer", "gradients"},
                                                    {"diff_dst_layer", "gradients"}}) {
    if (!tensors.part(name, kStrides).empty()) text.append("+").append(padding);
  }
  text += " --omit=none";
  for (const Text state : {"src_iter", "dst_iter"}) {
    if (!tensors.has(state)) text.append("+").append(state);
  }
  return text;
}

std::string attribute_options(const Entries& attributes) {
  std::string text;
  for (const Text name : {"attr-scratchpad", "attr-fpmath", "attr-deterministic"}) {
    if (attributes.has(name)) text += fmt::format(" --{}={}", name, attributes.part(name));
  }
  return text;
}

// After "rnn": implementation, purpose, tensors, attributes, cell, descriptor.
std::string words_of(std::span<const Text> fields) {
  const Entries tensors(fields[2]), cell(fields[4]);
  if (!tensors.has("src_layer"))
    throw UsageError("its tensors have no names; log with oneDNN 3.6 or later");
  const Text purpose = translate(fields[1], {"forward_inference", "forward_training", "backward"},
                                 {"FWD_I", "FWD_D", "BWD_DW"});
  const Text direction = translate(cell.part("direction"),
                                   {"unidirectional_left2right", "unidirectional_right2left",
                                    "bidirectional_concat", "bidirectional_sum"},
                                   {"left2right", "right2left", "concat", "sum"});
  const Text activation = translate(cell.part("activation"),
                                    {"undef", "eltwise_relu", "eltwise_tanh", "eltwise_logistic"},
                                    {"RELU", "RELU", "TANH", "LOGISTIC"});
  return fmt::format(
      "--prop={} --alg={} --direction={} --activation={} --flags={} --cfg={} --with-peephole={} "
      "--with-projection={}{}{} {}",
      purpose, cell.part("alg"), direction, activation, cell.part("flags"), config_of(tensors),
      tensors.has("wei_peephole"), tensors.has("wei_proj"),
      layout_options(tensors, purpose == "BWD_DW"), attribute_options(Entries(fields[3])),
      write_descriptor(read_descriptor(fields[5]).shape, ""));
}

// Empty for any line but an RNN's execution.
std::string problem_in(Text line) {
  constexpr int kFieldsAfterKind = 6;
  const size_t start = line.find("onednn_verbose,");
  if (start == Text::npos || line.find(",rnn,") == Text::npos) return {};
  const Names fields = split(line.substr(start), ',');
  const auto kind = std::ranges::find(fields, "rnn");
  const bool is_execution = kind - fields.begin() >= 2 && kind[-2] == "exec";
  // The time comes last; without it the line was cut short.
  if (!is_execution || fields.end() - kind <= kFieldsAfterKind + 1) return {};
  // A CPU log sets no engine, so that --backend=cudnn can run its problems too.
  const Text engine = kind[-1].starts_with("gpu") ? kind[-1] : "";
  return fmt::format("--engine={} {}", engine, words_of(std::span(kind + 1, kFieldsAfterKind)));
}

}  // namespace

std::string batch_from_verbose_log(const std::string& path) {
  std::ifstream log(path, std::ios::binary);
  if (!log) throw UsageError(std::strerror(errno));
  std::map<std::string, int64_t> calls;
  std::vector<const std::pair<const std::string, int64_t>*> in_order;
  int64_t number = 0;
  for (std::string line; std::getline(log, line);) {
    if (++number == 1) refuse_utf16(line, path);
    try {
      // A progress bar, or an old editor, ends lines with a carriage return alone.
      for (const std::string_view part : split(line, '\r')) {
        std::string problem = problem_in(std::string(part));
        if (problem.empty()) continue;
        const auto entry = calls.try_emplace(std::move(problem), 0).first;
        if (entry->second++ == 0) in_order.push_back(&*entry);
      }
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("line {}: {}", number, error.what()));
    }
  }
  if (calls.empty()) {
    throw UsageError(
        "no RNN primitive was executed in it; expected UTF-8 text from ONEDNN_VERBOSE=1");
  }
  std::string batch;
  for (const auto* entry : in_order) {
    batch += fmt::format(
        "--attr-scratchpad= --attr-fpmath= --attr-deterministic= --diff-tag= "
        "--trivial-strides= {}n\"calls*{}\"\n",
        entry->first, entry->second);
  }
  return batch;
}

}  // namespace benchrnn
