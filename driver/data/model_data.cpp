#include "driver/data/model_data.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "driver/arrays/data_set.hpp"
#include "driver/model/usage_error.hpp"
#include "driver/onnx/model.hpp"
#include "driver/options/case_options.hpp"

namespace benchrnn {

using ref::Tensor;

void check_node(const Case& c) {
  const onnx::RecurrentNode* node = onnx::node_of(c);
  if (node == nullptr) return;
  const auto refusal = [&](std::string_view problem) {
    return UsageError(fmt::format("--onnx-node={}: {}", option_value(c, "onnx-node"), problem));
  };
  if (!node->skip_reason.empty()) throw refusal(node->skip_reason);
  if (c.config->is_int8()) throw refusal("a model's weights are not 8-bit levels; leave out --cfg");
  for (const Tensor tensor : {Tensor::weights_layer, Tensor::weights_iter}) {
    const ref::Index own = dims_of(tensor, node->problem), asked = dims_of(tensor, c.problem);
    if (own == asked) continue;
    throw refusal(
        fmt::format("its {} is ({}), and this problem's ({}); --from-onnx gives the node's problem",
                    name_of(tensor), fmt::join(own, ", "), fmt::join(asked, ", ")));
  }
  const std::vector<int32_t>& lengths = node->problem.lengths;
  if (c.is_ragged && !lengths.empty() &&
      (std::ssize(lengths) != c.problem.batch || std::ranges::max(lengths) > c.problem.steps)) {
    throw refusal(
        fmt::format("its sequence_lens need mb{} and at least t{}; or add --lengths=equal",
                    lengths.size(), std::ranges::max(lengths)));
  }
}

bool is_in_model(const Case& c, Tensor tensor) {
  const onnx::RecurrentNode* node = onnx::node_of(c);
  return node != nullptr && node->has(tensor);
}

std::string node_skip_reason(const Case& c) {
  const onnx::RecurrentNode* node = onnx::node_of(c);
  return node == nullptr ? "" : node->skip_reason;
}

std::string generated_weights(const Case& c) {
  if (c.onnx_model.empty() || !node_skip_reason(c).empty()) return {};
  std::vector<std::string> names;
  for (const Tensor tensor : ref::kTensors) {
    if (is_gradient(tensor) || role_of(tensor) != ref::Role::parameter) continue;
    if (is_present(tensor, c.problem) && !is_in_model(c, tensor) &&
        DataSet(c.data_directory).find(name_of(tensor)) == nullptr) {
      names.push_back(name_of(tensor));
    }
  }
  return fmt::to_string(fmt::join(names, ", "));
}

}  // namespace benchrnn
