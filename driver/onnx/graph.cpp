#include "driver/onnx/graph.hpp"

#include <algorithm>

#include "driver/model/usage_error.hpp"

namespace benchrnn::onnx {
namespace {

constexpr int kDeepestNesting = 64;
// A value that takes a longer chain of operators does not count as a constant.
constexpr int kLongestChain = 200;
constexpr size_t kLongestName = 1000;
// Functions that call each other could make a small file stand for any number of nodes. The work
// allowed is this, and one step for each byte of the file.
constexpr size_t kLeastWork = 1 << 20, kWorkOfNode = 16;

std::string_view domain_of(Message node) {
  const std::string_view domain = node.text(NodeProto::kDomain);
  return domain == "ai.onnx" ? "" : domain;
}

bool is_recurrent(Message node) {
  const std::string_view type = node.text(NodeProto::kOpType);
  return std::ranges::any_of(std::array{"LSTM", "GRU", "RNN"},
                             [&](const char* part) { return type.find(part) != type.npos; });
}

// A node needs no name, but its outputs do.
std::string name_of(Message node) {
  std::string_view name = node.text(NodeProto::kName);
  for (const std::string_view output : node.texts(NodeProto::kOutput)) {
    if (name.empty()) name = output;
  }
  return std::string(name.substr(0, kLongestName));
}

std::optional<Message> find_named(const std::vector<Message>& attributes, std::string_view name) {
  for (const Message attribute : attributes) {
    if (attribute.text(AttributeProto::kName) == name) return attribute;
  }
  return std::nullopt;
}

// Adds what a ValueInfoProto states.
void declare(Value& value, Message info) {
  using V = ValueInfoProto;
  const Message type = info.message(V::kType).message(V::kTensorType);
  if (type.has(V::kElemType)) value.type = static_cast<DataType>(type.integer(V::kElemType));
  const std::vector<Message> axes = type.message(V::kShape).messages(V::kDim);
  if (!type.has(V::kShape) || std::ssize(axes) > kMostAxes) return;
  Dims dims(axes.size());
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    // Some exporters write 0 or -1 for a size that is open.
    const int64_t size = axes[axis].integer(V::kDimValue);
    dims[axis] = size > 0 ? size : value.size(axis, std::ssize(axes));
  }
  value.dims = dims;
}

}  // namespace

std::vector<Message> Graphs::Body::nodes() const {
  return message.messages(is_function ? FunctionProto::kNode : GraphProto::kNode);
}

void Graphs::Body::index() {
  using enum Definition::Kind;
  is_indexed = true;
  const auto add_declarations = [&](int field) {
    for (const Message info : message.messages(field))
      declarations[info.text(ValueInfoProto::kName)] = info;
  };
  if (is_function) {
    add_declarations(FunctionProto::kValueInfo);
    size_t at = 0;
    for (const std::string_view name : message.texts(FunctionProto::kInput))
      definitions[name] = {input, {}, at++};
  } else {
    for (const int field : {GraphProto::kValueInfo, GraphProto::kOutput, GraphProto::kInput})
      add_declarations(field);
    for (const Message info : message.messages(GraphProto::kInput))
      definitions[info.text(ValueInfoProto::kName)] = {input, {}, 0};
    // An input that has an initializer too takes it by default.
    for (const Message tensor : message.messages(GraphProto::kInitializer))
      definitions[tensor.text(TensorProto::kName)] = {initializer, tensor, 0};
  }
  for (const Message node : nodes()) {
    size_t at = 0;
    for (const std::string_view name : node.texts(NodeProto::kOutput))
      definitions[name] = {output, node, at++};
  }
}

Graphs::Graphs(Storage& storage)
    : storage_(storage), work_left_(kLeastWork + storage.model().bytes.size()) {
  const Message model = storage.model();
  if (!model.has(ModelProto::kGraph)) throw UsageError("it is no ONNX model: it has no graph");
  // The operator sets follow the graph, so a file that is cut after the graph lacks them.
  if (!model.has(ModelProto::kOpsetImport))
    throw UsageError("it is truncated, or no ONNX model: it names no operator set");
  for (const Message it : model.messages(ModelProto::kFunctions)) {
    using F = FunctionProto;
    functions_[{it.text(F::kDomain), it.text(F::kName), it.text(F::kOverload)}] = it;
  }
  frames_.push_back({&body_of(model.message(ModelProto::kGraph), false), nullptr});
}

void Graphs::for_each_recurrent(const std::function<void(const FoundNode&)>& visit) {
  visit_sites(frames_.front(), "", 0, visit);
}

void Graphs::spend(size_t work) {
  if (work > work_left_)
    throw UsageError("it is too large: its functions expand to far more nodes than it holds");
  work_left_ -= work;
}

Graphs::Body& Graphs::body_of(Message message, bool is_function) {
  return bodies_.try_emplace(message.bytes.data(), message, is_function).first->second;
}

Graphs::Body* Graphs::function_called_by(Message node) {
  if (functions_.empty()) return nullptr;
  using N = NodeProto;
  const auto found =
      functions_.find({node.text(N::kDomain), node.text(N::kOpType), node.text(N::kOverload)});
  return found == functions_.end() ? nullptr : &body_of(found->second, true);
}

Graphs::Frame& Graphs::enter(Frame& parent, Message node, Body& body) {
  Frame*& child = parent.children[(body.is_function ? node : body.message).bytes.data()];
  spend(1);
  if (child == nullptr) child = &frames_.emplace_back(&body, &parent, node);
  return *child;
}

const std::vector<Graphs::Body::Site>& Graphs::sites_of(Body& body, int depth) {
  if (depth > kDeepestNesting)
    throw UsageError("its subgraphs and functions nest over 64 deep, or a function calls itself");
  if (body.sites) return *body.sites;
  std::vector<Body::Site> sites;
  for (const Message node : body.nodes()) {
    const auto add_inner = [&](Body& inner) {
      if (!sites_of(inner, depth + 1).empty()) sites.push_back({node, &inner});
    };
    if (Body* function = function_called_by(node)) {
      add_inner(*function);
    } else if (is_recurrent(node)) {
      sites.push_back({node, nullptr});
    }
    for (const Message attribute : node.messages(NodeProto::kAttribute)) {
      for (const int field : {AttributeProto::kG, AttributeProto::kGraphs}) {
        for (const Message graph : attribute.messages(field)) add_inner(body_of(graph, false));
      }
    }
  }
  return body.sites.emplace(std::move(sites));
}

void Graphs::visit_sites(Frame& frame, const std::string& prefix, int depth,
                         const std::function<void(const FoundNode&)>& visit) {
  for (const auto& [node, inner] : sites_of(*frame.body, depth)) {
    const std::string name = (prefix + name_of(node)).substr(0, kLongestName);
    if (inner == nullptr) {
      spend(kWorkOfNode);
      visit({name, domain_of(node), node.texts(NodeProto::kOutput), operation_of(frame, node, 0)});
    } else {
      visit_sites(enter(frame, node, *inner), inner->is_function ? name + "/" : prefix, depth + 1,
                  visit);
    }
  }
}

Operation Graphs::operation_of(Frame& frame, Message node, int depth) {
  const std::vector<std::string_view> inputs = node.texts(NodeProto::kInput);
  const size_t outputs = node.texts(NodeProto::kOutput).size();
  spend(inputs.size() + outputs);
  return {.type = node.text(NodeProto::kOpType),
          .outputs = outputs,
          .inputs = inputs.size(),
          .input =
              [this, &frame, inputs, depth](size_t index) {
                return index < inputs.size() ? value_of(frame, inputs[index], depth + 1) : nullptr;
              },
          .attribute = [&frame,
                        node](std::string_view name) { return attribute_of(frame, node, name); },
          .stored = [this](Message tensor) { return storage_.tensor(tensor); }};
}

// In a function, an attribute may refer to one of the call's.
std::optional<Message> Graphs::attribute_of(const Frame& frame, Message node,
                                            std::string_view name) {
  const std::optional<Message> own = find_named(node.messages(NodeProto::kAttribute), name);
  const std::string_view reference = own ? own->text(AttributeProto::kRefAttrName) : "";
  if (reference.empty()) return own;
  const Frame* call = &frame;
  while (call != nullptr && !call->body->is_function) call = call->parent;
  if (call == nullptr) refuse_damaged("an attribute outside any function refers to a function's");
  if (const auto passed = attribute_of(*call->parent, call->node, reference)) return passed;
  return find_named(call->body->message.messages(FunctionProto::kAttributeProto), reference);
}

// Null for an input that is left out.
ValuePointer Graphs::value_of(Frame& frame, std::string_view name, int depth) {
  static const auto unknown = std::make_shared<const Value>();
  if (name.empty()) return nullptr;
  if (depth > kLongestChain) return unknown;
  // A value that depends on itself finds this entry.
  const auto [entry, is_new] = frame.values.try_emplace(name, unknown);
  ValuePointer& known = entry->second;
  if (!is_new) return known;
  spend(1);
  Body& body = *frame.body;
  if (!body.is_indexed) body.index();
  const auto found = body.definitions.find(name);
  if (found == body.definitions.end()) {
    const bool sees_outside = !body.is_function && frame.parent != nullptr;
    return known = sees_outside ? value_of(*frame.parent, name, depth + 1) : unknown;
  }
  if (body.is_function && found->second.kind == Body::Definition::Kind::input)
    return known = operation_of(*frame.parent, frame.node, depth).input(found->second.index);
  Value value = evaluate(frame, name, depth);
  const auto declared = body.declarations.find(name);
  if (!value.is_constant() && declared != body.declarations.end()) declare(value, declared->second);
  return known = std::make_shared<const Value>(std::move(value));
}

Value Graphs::evaluate(Frame& frame, std::string_view name, int depth) {
  const auto [kind, message, index] = frame.body->definitions.at(name);
  if (kind == Body::Definition::Kind::input) return {};
  if (kind == Body::Definition::Kind::initializer) return storage_.tensor(message);
  if (Body* function = function_called_by(message)) {
    const std::vector<std::string_view> outputs = function->message.texts(FunctionProto::kOutput);
    if (index >= outputs.size() || outputs[index].empty()) return {};
    const ValuePointer value =
        value_of(enter(frame, message, *function), outputs[index], depth + 1);
    return value == nullptr ? Value() : *value;
  }
  if (!domain_of(message).empty()) return {};
  Operation operation = operation_of(frame, message, depth);
  operation.output = index;
  return result_of(operation);
}

}  // namespace benchrnn::onnx
