// A model's graphs and functions: which nodes are recurrent, and what their inputs are.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>
#include <unordered_map>

#include "driver/onnx/operators.hpp"
#include "driver/onnx/storage.hpp"

namespace benchrnn::onnx {

// A node whose operator has LSTM, GRU or RNN in its name. One in a function is found once for each
// call.
struct FoundNode {
  std::string name;
  std::string_view domain;  // empty for ONNX's own
  std::vector<std::string_view> outputs;
  Operation operation;
};

// Throws a UsageError for a damaged model.
class Graphs {
 public:
  explicit Graphs(Storage& storage);

  // In the order of the file.
  void for_each_recurrent(const std::function<void(const FoundNode&)>& visit);

 private:
  // A graph, a subgraph or a function's body.
  struct Body {
    struct Definition {
      enum class Kind : uint8_t { input, initializer, output } kind;
      Message message;  // the tensor or the node
      size_t index;     // among the inputs, or the node's outputs
    };
    // A recurrent node, or one that has some inside it.
    struct Site {
      Message node;
      Body* inner;
    };

    Message message;
    bool is_function;
    std::optional<std::vector<Site>> sites;
    std::unordered_map<std::string_view, Definition> definitions;
    std::unordered_map<std::string_view, Message> declarations;
    bool is_indexed = false;

    [[nodiscard]] std::vector<Message> nodes() const;
    void index();
  };

  // One use of a body: each call of a function has values of its own.
  struct Frame {
    Body* body;
    Frame* parent;  // that holds `node`
    Message node;   // that has the subgraph, or calls the function
    std::unordered_map<std::string_view, ValuePointer> values;
    std::map<const char*, Frame*> children;  // by the node's place in the file
  };

  Body& body_of(Message message, bool is_function);
  Body* function_called_by(Message node);
  Frame& enter(Frame& parent, Message node, Body& body);
  const std::vector<Body::Site>& sites_of(Body& body, int depth);
  void visit_sites(Frame& frame, const std::string& prefix, int depth,
                   const std::function<void(const FoundNode&)>& visit);
  Operation operation_of(Frame& frame, Message node, int depth);
  static std::optional<Message> attribute_of(const Frame& frame, Message node,
                                             std::string_view name);
  ValuePointer value_of(Frame& frame, std::string_view name, int depth);
  Value evaluate(Frame& frame, std::string_view name, int depth);
  void spend(size_t work);

  Storage& storage_;
  std::map<std::array<std::string_view, 3>, Message> functions_;  // by domain, name and overload
  std::map<const char*, Body> bodies_;
  std::deque<Frame> frames_;
  size_t work_left_;
};

}  // namespace benchrnn::onnx
