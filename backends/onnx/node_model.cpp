#include "backends/onnx/node_model.hpp"

#include <algorithm>
#include <span>
#include <vector>

#include "backends/onnx/parameters.hpp"
#include "backends/onnx/ports.hpp"
#include "backends/onnx/proto_writer.hpp"
#include "benchrnn/module.hpp"
#include "ref/functions.hpp"

namespace benchrnn::onnx {
namespace {

// Protocol Buffers allow a message 2 GiB.
constexpr double kMostWeightBytes = 2.1e9;

struct Operator {
  const char* name;
  int64_t gates;
  int roles;
};

Operator operator_of(const benchrnn_problem& problem) {
  if (problem.cell == BENCHRNN_RNN) return {"RNN", 1, 1};
  if (problem.cell == BENCHRNN_GRU || problem.cell == BENCHRNN_LBR_GRU) return {"GRU", 3, 2};
  return {"LSTM", 4, 3};
}

// Empty for the operator's own.
std::vector<benchrnn_function> functions_of(const benchrnn_problem& problem) {
  std::vector<benchrnn_function> all;
  for (int64_t direction = 0; direction < directions_of(problem); ++direction) {
    if (problem.has_functions != 0) {
      std::copy_n(problem.functions[direction], operator_of(problem).roles, back_inserter(all));
    } else if (problem.cell == BENCHRNN_RNN && problem.activation == BENCHRNN_LOGISTIC) {
      all.push_back({BENCHRNN_FUNCTION_SIGMOID, 0, 0});
    } else if (problem.cell == BENCHRNN_RNN && problem.activation == BENCHRNN_RELU) {
      const float slope = problem.relu_slope;
      all.push_back({slope == 0 ? BENCHRNN_FUNCTION_RELU : BENCHRNN_FUNCTION_LEAKY_RELU, slope, 0});
    }
  }
  return all;
}

ProtoWriter attribute(std::string_view name, AttributeType type) {
  return ProtoWriter().text(AttributeProto::kName, name).integer(AttributeProto::kType, type);
}

// Each function that takes an alpha, or a beta, takes the next one. Defaults at the end of the list
// are left out, so that the runtime's own are checked, unless the user's model states them.
void add_parameters(ProtoWriter& node, std::span<const benchrnn_function> functions, bool is_beta,
                    size_t stated) {
  std::vector<float> values;
  size_t needed = 0;
  for (const benchrnn_function& function : functions) {
    const ref::FunctionFacts& facts = ref::all_functions()[function.kind];
    if (facts.parameters < (is_beta ? 2 : 1)) continue;
    values.push_back(is_beta ? function.beta : function.alpha);
    if (values.back() != (is_beta ? facts.beta : facts.alpha) || !has_defaults(function.kind))
      needed = values.size();
  }
  needed = std::max(needed, std::min(stated, values.size()));
  if (needed == 0) return;
  ProtoWriter list =
      attribute(is_beta ? "activation_beta" : "activation_alpha", AttributeType::reals);
  for (size_t at = 0; at < needed; ++at) list.real(AttributeProto::kFloats, values[at]);
  node.message(NodeProto::kAttribute, list);
}

void add_attributes(ProtoWriter& node, const benchrnn_problem& problem) {
  const auto add = [&](const ProtoWriter& it) { node.message(NodeProto::kAttribute, it); };
  const auto add_integer = [&](std::string_view name, int64_t value) {
    add(attribute(name, AttributeType::integer).integer(AttributeProto::kI, value));
  };
  constexpr std::array kDirections{"forward", "reverse", "bidirectional"};
  add_integer("hidden_size", problem.hidden_channels);
  add(attribute("direction", AttributeType::text)
          .text(AttributeProto::kS, kDirections.at(problem.direction)));
  if (is_batch_major(problem)) add_integer("layout", 1);
  if (problem.cell == BENCHRNN_LBR_GRU) add_integer("linear_before_reset", 1);
  if (problem.cell == BENCHRNN_COUPLED_LSTM) add_integer("input_forget", 1);
  if (problem.clip > 0)
    add(attribute("clip", AttributeType::real).real(AttributeProto::kF, problem.clip));
  const std::vector<benchrnn_function> functions = functions_of(problem);
  if (functions.empty()) return;
  ProtoWriter names = attribute("activations", AttributeType::texts);
  for (const benchrnn_function& function : functions)
    names.text(AttributeProto::kStrings, kFunctionNames[function.kind]);
  add(names);
  add_parameters(node, functions, false, problem.stated_alphas);
  add_parameters(node, functions, true, problem.stated_betas);
}

ProtoWriter node_of(const benchrnn_problem& problem, std::span<const Port> ports) {
  const auto has = [&](benchrnn_tensor_id id) { return problem.tensors[id].rank > 0; };
  const std::array is_given{true,
                            true,
                            true,
                            has(BENCHRNN_BIAS),
                            problem.lengths != nullptr,
                            has(BENCHRNN_SRC_ITER),
                            has(BENCHRNN_SRC_ITER_C),
                            has(BENCHRNN_WEIGHTS_PEEPHOLE)};
  size_t inputs = is_given.size();
  while (!is_given[inputs - 1]) --inputs;
  ProtoWriter node;
  for (size_t at = 0; at < inputs; ++at)
    node.text(NodeProto::kInput, is_given[at] ? kInputNames[at] : "");
  for (const Port& port : ports) {
    if (port.is_output) node.text(NodeProto::kOutput, port.name);
  }
  node.text(NodeProto::kName, "node").text(NodeProto::kOpType, operator_of(problem).name);
  add_attributes(node, problem);
  return node;
}

ProtoWriter value_info(const Port& port, Shapes shapes) {
  using V = ValueInfoProto;
  ProtoWriter shape;
  for (const Axis& axis : port.axes) {
    const bool is_open = shapes == Shapes::dynamic && axis.name != nullptr;
    shape.message(V::kDim, is_open ? ProtoWriter().text(V::kDimParam, axis.name)
                                   : ProtoWriter().integer(V::kDimValue, axis.size));
  }
  const ProtoWriter type = ProtoWriter().integer(V::kElemType, port.type).message(V::kShape, shape);
  return ProtoWriter()
      .text(V::kName, port.name)
      .message(V::kType, ProtoWriter().message(V::kTensorType, type));
}

// A parameter's field of the graph, up to where its values start.
struct Initializer {
  benchrnn_tensor_id tensor;
  ProtoWriter head;
  size_t bytes;
};

std::vector<Initializer> initializers_of(const benchrnn_problem& problem) {
  std::vector<Initializer> all;
  const auto add = [&](const char* name, benchrnn_tensor_id id,
                       std::initializer_list<int64_t> dims) {
    if (problem.tensors[id].rank == 0) return;
    ProtoWriter tensor;
    size_t bytes = element_bytes(problem.tensors[id].type);
    for (const int64_t size : dims) {
      tensor.integer(TensorProto::kDims, size);
      bytes *= size;
    }
    tensor.integer(TensorProto::kDataType, data_type_of(problem))
        .text(TensorProto::kName, name)
        .begin(TensorProto::kRawData, bytes);
    all.push_back(
        {id, ProtoWriter().begin(GraphProto::kInitializer, tensor.size() + bytes).append(tensor),
         bytes});
  };
  const int64_t directions = directions_of(problem), hidden = problem.hidden_channels;
  const int64_t rows = operator_of(problem).gates * hidden;
  add("W", BENCHRNN_WEIGHTS_LAYER, {directions, rows, problem.input_channels});
  add("R", BENCHRNN_WEIGHTS_ITER, {directions, rows, hidden});
  add("B", BENCHRNN_BIAS, {directions, 2 * rows});
  add("P", BENCHRNN_WEIGHTS_PEEPHOLE, {directions, 3 * hidden});
  return all;
}

}  // namespace

void require_one_node(const benchrnn_problem& problem) {
  const auto require = [](bool holds, const char* reason,
                          benchrnn_status status = BENCHRNN_UNSUPPORTED) {
    if (!holds) throw BackendError(status, reason);
  };
  const auto& tensors = problem.tensors;
  require(problem.purpose == BENCHRNN_INFERENCE, "an ONNX runtime needs --prop=FWD_I");
  require(problem.layers == 1, "an ONNX node has one layer");
  require(problem.direction != BENCHRNN_SUM, "an ONNX node does not sum its directions");
  require(tensors[BENCHRNN_WEIGHTS_PROJECTION].rank == 0, "an ONNX node has no projection");
  require(problem.state_channels == problem.hidden_channels, "an ONNX node needs sic == dhc");
  require(problem.linear == 0, "an ONNX node has no --skip-nonlinear");
  require(problem.quantization.weight_scale_count == 0, "an ONNX node has no int8",
          BENCHRNN_UNSUPPORTED_TYPE);
  const auto has_source_type = [&](const benchrnn_tensor& tensor) {
    return tensor.rank == 0 || tensor.type == tensors[BENCHRNN_SRC_LAYER].type;
  };
  require(std::ranges::all_of(tensors, has_source_type) &&
              tensors[BENCHRNN_BIAS].type == tensors[BENCHRNN_SRC_LAYER].type,
          "an ONNX node has one type, and this problem's bias or peepholes are f32",
          BENCHRNN_UNSUPPORTED_TYPE);
  const size_t weight_bytes =
      span_bytes(tensors[BENCHRNN_WEIGHTS_LAYER]) + span_bytes(tensors[BENCHRNN_WEIGHTS_ITER]);
  require(static_cast<double>(weight_bytes) < kMostWeightBytes, "an ONNX model holds up to 2 GiB");
}

std::string node_model(const benchrnn_problem& problem, Shapes shapes, void* const* data) {
  const std::vector<Port> ports = ports_of(problem);
  ProtoWriter graph;
  graph.message(GraphProto::kNode, node_of(problem, ports)).text(GraphProto::kName, "benchrnn");
  for (const Port& port : ports)
    graph.message(port.is_output ? GraphProto::kOutput : GraphProto::kInput,
                  value_info(port, shapes));
  const std::vector<Initializer> initializers = initializers_of(problem);
  size_t graph_bytes = graph.size();
  for (const Initializer& it : initializers) graph_bytes += it.head.size() + it.bytes;
  // Operator set 14 brought `layout`, and 22 bf16. The older one suits more releases.
  const bool is_bf16 = data_type_of(problem) == DataType::bf16;
  ProtoWriter model;
  model.integer(ModelProto::kIrVersion, is_bf16 ? 10 : 7)
      .text(ModelProto::kProducerName, "benchrnn")
      .message(ModelProto::kOpsetImport,
               ProtoWriter().integer(OperatorSetIdProto::kVersion, is_bf16 ? 22 : 14))
      .begin(ModelProto::kGraph, graph_bytes);
  model.reserve(model.size() + graph_bytes);
  model.append(graph);
  for (const Initializer& it : initializers) {
    char* values = model.append(it.head).grow(it.bytes);
    if (data != nullptr) write_values(problem, it.tensor, data[it.tensor], values);
  }
  return model.take();
}

}  // namespace benchrnn::onnx
