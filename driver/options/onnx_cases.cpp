#include "driver/options/onnx_cases.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "driver/arrays/data_set.hpp"
#include "driver/onnx/model.hpp"
#include "driver/options/batch_words.hpp"

namespace benchrnn {
namespace {

namespace fs = std::filesystem;

// Where nothing gives the steps. The descriptor's default of 1 would not check the recurrence.
constexpr int64_t kUsualSteps = 32;

// As a word of the command line may hold it.
std::string as_text(std::string_view name) {
  std::string text = with_plain_spaces(as_utf8(name));
  std::ranges::replace_if(text, [](unsigned char it) { return std::iscntrl(it) != 0; }, '_');
  return text;
}

bool is_set(const Settings& settings, std::string_view name) {
  return !settings.items(*find_case_option(name)).empty();
}

void set(Settings& settings, std::string_view name, std::string_view value) {
  settings.set(*find_case_option(name), value);
}

void set_options(Settings& settings, const onnx::RecurrentNode& node) {
  Case c;
  c.problem = node.problem;
  // Recorded outputs may lack the final states.
  if (settings.first_case().problem.omitted.dst_iter) c.problem.omitted.dst_iter = true;
  for (const char* name : {"alg", "direction", "activation", "alpha", "activations", "clip", "omit",
                           "with-peephole", "with-projection", "skip-nonlinear", "stack", "l"}) {
    set(settings, name, option_value(c, name));
  }
  // These have other values that are worth trying on a model's weights.
  if (!is_set(settings, "cfg")) set(settings, "cfg", format_of(node.type).name);
  if (!is_set(settings, "tag") && node.is_batch_major) set(settings, "tag", "ntc:any:ntc");
  if (!is_set(settings, "lengths") && node.is_ragged) set(settings, "lengths", "ragged");
}

// A --data folder may have a subfolder for each of some nodes, named by its number.
bool has_node_folders(const std::string& data, size_t nodes) {
  std::error_code ignored;
  for (size_t number = 0; !data.empty() && number < nodes; ++number) {
    if (fs::is_directory(fs::path(data) / std::to_string(number), ignored)) return true;
  }
  return false;
}

// Gives the node its own folder, or else the outer one if that has arrays too.
void choose_data(Settings& settings, const std::string& data, size_t number) {
  const fs::path own = fs::path(data) / std::to_string(number);
  if (std::error_code ignored; fs::is_directory(own, ignored)) {
    set(settings, "data", own.string());
  } else if (DataSet(data).candidates().empty()) {
    set(settings, "data", "");
  }
}

// Returns a note if the model fixes a size that the user asked to change.
std::string choose_shape(Settings& settings, const onnx::RecurrentNode& node, ref::Shape& shape) {
  shape = node.problem;
  const ref::Shape of_data = DataSet(settings.first_case().data_directory).sizes();
  const std::vector<int32_t>& lengths = node.problem.lengths;
  const ref::Shape usual{.steps = lengths.empty() ? kUsualSteps : std::ranges::max(lengths)};
  std::vector<std::string> kept;
  for (const auto& [key, size] : std::span(kDimensions).subspan(1, 2)) {
    const bool is_fixed = shape.*size != onnx::kOpen;
    if (is_fixed && is_set(settings, key)) {
      if (settings.items(*find_case_option(key)) != std::vector{std::to_string(shape.*size)})
        kept.push_back(fmt::format("{}{}", key, shape.*size));
      set(settings, key, "");
    }
    if (!is_fixed) shape.*size = usual.*size;
    if (of_data.*size > 0) shape.*size = std::min(of_data.*size, kLargestDimension);
  }
  if (kept.empty()) return {};
  return fmt::format("is fixed at {} by the model; edit its repro line to try another size",
                     fmt::join(kept, " and "));
}

}  // namespace

void visit_onnx_cases(const std::string& path, const Settings& in_force,
                      const std::function<void(const CaseGroup&)>& visit) {
  const std::vector<onnx::RecurrentNode>& nodes = onnx::model_at(path).nodes;
  const std::string data = in_force.first_case().data_directory;
  const bool has_folders = has_node_folders(data, nodes.size());
  for (size_t number = 0; number < nodes.size(); ++number) {
    const onnx::RecurrentNode& node = nodes[number];
    Settings settings = in_force;
    set(settings, "onnx-node", fmt::format("{}:{}", path, number));
    set_options(settings, node);
    if (has_folders) choose_data(settings, data, number);
    Descriptor descriptor{{1, 1, 1, 1, 1, 1, 1}, as_text(node.name)};
    const std::string note =
        node.skip_reason.empty() ? choose_shape(settings, node, descriptor.shape) : "";
    visit({settings, settings.combinations(), [&](const CaseVisitor& visit_case) {
             settings.expand(descriptor, [&](Case c) {
               c.note = note;
               visit_case(c);
             });
           }});
  }
}

}  // namespace benchrnn
