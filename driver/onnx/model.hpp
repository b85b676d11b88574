// An ONNX file's recurrent nodes.
#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "driver/model/case.hpp"
#include "driver/onnx/recurrent_node.hpp"

namespace benchrnn::onnx {

class Storage;

struct Model {
  std::shared_ptr<const Storage> storage;
  std::vector<std::filesystem::path> files;  // its own, and those of its nodes' external data
  std::vector<RecurrentNode> nodes;          // at least one, in the order of the file
};

Model read_model(const std::string& path);

// A process reads each model once, on any thread. Throws a UsageError that names the file.
const Model& model_at(const std::string& path);

// That of --onnx-node; null if the case has none. Throws a UsageError if the model has no such
// node.
const RecurrentNode* node_of(const Case& c);

}  // namespace benchrnn::onnx
