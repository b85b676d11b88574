#include "driver/onnx/model.hpp"

#include <fmt/format.h>

#include <map>
#include <mutex>

#include "driver/model/usage_error.hpp"
#include "driver/onnx/graph.hpp"

namespace benchrnn::onnx {

Model read_model(const std::string& path) {
  const auto storage = std::make_shared<Storage>(path);
  Model model{storage};
  Graphs(*storage).for_each_recurrent([&](const FoundNode& found) {
    try {
      model.nodes.emplace_back(found);
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("node {:?}: {}", found.name, error.what()));
    }
  });
  if (model.nodes.empty()) {
    throw UsageError(
        "it has no LSTM, GRU or RNN node; an exporter may have broken its cells into smaller "
        "operators");
  }
  model.files = storage->files();
  return model;
}

const Model& model_at(const std::string& path) {
  static std::mutex mutex;
  static std::map<std::string, Model> models;
  const std::scoped_lock lock(mutex);
  if (const auto found = models.find(path); found != models.end()) return found->second;
  try {
    return models.emplace(path, read_model(path)).first->second;
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("{}: {}", path, error.what()));
  } catch (const std::bad_alloc&) {
    throw UsageError(path + ": it is too large for the memory that is free");
  }
}

const RecurrentNode* node_of(const Case& c) {
  if (c.onnx_model.empty()) return nullptr;
  const std::vector<RecurrentNode>& nodes = model_at(c.onnx_model).nodes;
  if (c.onnx_node < std::ssize(nodes)) return &nodes[c.onnx_node];
  throw UsageError(fmt::format("{}: its recurrent nodes are 0 to {}, so it has no node {}",
                               c.onnx_model, nodes.size() - 1, c.onnx_node));
}

}  // namespace benchrnn::onnx
