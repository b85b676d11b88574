#include "driver/host/translate.hpp"

#include <algorithm>

#include "benchrnn/module.hpp"
#include "driver/onnx/model.hpp"
#include "ref/cells/cell.hpp"

namespace benchrnn {
namespace {

// The enumerations run in the same order.
static_assert(ref::kTensorCount == BENCHRNN_TENSOR_COUNT && ref::kMaxRank == BENCHRNN_MAX_RANK);
static_assert(index_of(diff(ref::Tensor::bias)) == BENCHRNN_DIFF_BIAS);
static_assert(static_cast<int>(ref::Type::s8) == BENCHRNN_S8);
static_assert(static_cast<int>(ref::CellKind::coupled_lstm) == BENCHRNN_COUPLED_LSTM);
static_assert(static_cast<int>(ref::FunctionKind::softplus) == BENCHRNN_FUNCTION_SOFTPLUS);
static_assert(static_cast<int>(ref::Activation::logistic) == BENCHRNN_LOGISTIC);
static_assert(static_cast<int>(ref::Direction::sum) == BENCHRNN_SUM);
static_assert(static_cast<int>(ref::Purpose::gradients) == BENCHRNN_GRADIENTS);
static_assert(static_cast<int>(ref::Math::any) == BENCHRNN_MATH_ANY);
static_assert(static_cast<int>(Cache::cold_all) == BENCHRNN_COLD_ALL);
static_assert(static_cast<int>(Execution::graph) == BENCHRNN_GRAPH);

benchrnn_tensor to_interface(const Layout& layout) {
  const ref::View& view = layout.view;
  benchrnn_tensor tensor{view.rank, benchrnn_type(view.type), layout.is_negotiable ? 1 : 0, {}, {}};
  std::ranges::copy(view.dims, tensor.dims);
  std::ranges::copy(view.strides, tensor.strides);
  return tensor;
}

void set_functions(const ref::Problem& problem, benchrnn_problem& made) {
  made.has_functions = problem.functions.empty() ? 0 : 1;
  for (int64_t direction = 0; direction < problem.directions(); ++direction) {
    for (int role = 0; role < cell_of(problem.cell).roles; ++role) {
      const ref::Function function = problem.function(direction, role);
      made.functions[direction][role] = {benchrnn_function_kind(function.kind), function.alpha,
                                         function.beta};
    }
  }
}

}  // namespace

ref::View to_view(const benchrnn_tensor& tensor) {
  return {nullptr, ref::Type(tensor.type), tensor.rank, std::to_array(tensor.dims),
          std::to_array(tensor.strides)};
}

std::vector<benchrnn_layer> layer_list(const ref::Problem& problem) {
  std::vector<benchrnn_layer> layers;
  for (int64_t index = 0; index < problem.layers; ++index) {
    const auto [input, state, hidden, output] = problem.layer(index);
    layers.push_back({input, state, hidden, output});
  }
  return layers;
}

benchrnn_problem to_interface(const Case& c, const ref::Problem& problem,
                              const std::vector<benchrnn_layer>& layers,
                              const benchrnn_device& device) {
  const bool has_activation = problem.cell == ref::CellKind::rnn && problem.functions.empty();
  benchrnn_problem made{
      .device = device,
      .cell = benchrnn_cell(problem.cell),
      .activation = has_activation ? benchrnn_activation(problem.activation) : BENCHRNN_TANH,
      .relu_slope = problem.relu_slope,
      .direction = benchrnn_direction(problem.direction),
      .purpose = benchrnn_purpose(problem.purpose),
      .layers = problem.layers,
      .steps = problem.steps,
      .batch = problem.batch,
      .input_channels = problem.input_channels,
      .state_channels = problem.state_channels,
      .hidden_channels = problem.hidden_channels,
      .output_channels = problem.output_channels,
      .lengths = problem.lengths.empty() ? nullptr : problem.lengths.data(),
      .overwrite_gradients = c.overwrites() ? 1 : 0,
      .math = benchrnn_math(problem.math),
      .deterministic = c.is_deterministic() ? 1 : 0,
      .user_scratchpad = c.user_scratchpad ? 1 : 0,
      .linear = problem.linear ? 1 : 0,
      .linear_cell_scale = ref::kLinearCellScale,
      .cache = c.is_timed() ? benchrnn_cache(c.cache) : BENCHRNN_WARM,
      .execution = benchrnn_execution(c.execution),
      .stack = problem.is_joined() ? BENCHRNN_JOINED : BENCHRNN_APART,
      .layer_list = layers.data(),
      .clip = problem.clip,
  };
  set_functions(problem, made);
  if (const onnx::RecurrentNode* node = onnx::node_of(c)) {
    made.stated_alphas = node->stated_alphas;
    made.stated_betas = node->stated_betas;
  }
  std::ranges::copy(ref::kLinearGateScales, made.linear_gate_scales);
  if (const auto& grid = problem.quantization) {
    made.quantization = {grid->scale,
                         grid->shift,
                         grid->weight_scales.data(),
                         std::ssize(grid->weight_scales),
                         grid->projection_scales.data(),
                         std::ssize(grid->projection_scales)};
  }
  for (const ref::Tensor tensor : ref::kTensors) {
    made.tensors[index_of(tensor)] = to_interface(layout_of(tensor, c));
  }
  return made;
}

void require_declared(const benchrnn_backend& backend, const benchrnn_problem& problem) {
  const auto refuse = [](std::string_view what) {
    throw BackendError(BENCHRNN_UNSUPPORTED, "the backend does not declare " + std::string(what));
  };
  const uint32_t cells = backend.cells != 0 ? backend.cells : (2U << BENCHRNN_LBR_AUGRU) - 1;
  if ((cells >> problem.cell & 1) == 0) refuse(cell_of(ref::CellKind(problem.cell)).name);
  const auto lacks = [&](benchrnn_feature feature) { return (backend.features & feature) == 0; };
  if (problem.stack == BENCHRNN_JOINED && lacks(BENCHRNN_JOINED_STACKS)) refuse("--stack=joined");
  if (problem.tensors[BENCHRNN_BIAS].rank == 0 && lacks(BENCHRNN_NO_BIAS)) refuse("--omit=bias");
  if (problem.clip != 0 && lacks(BENCHRNN_CLIP)) refuse("--clip");
  if (problem.has_functions != 0 && lacks(BENCHRNN_FUNCTIONS)) refuse("--activations");
}

Views agreed_shapes(const benchrnn_problem& asked, const benchrnn_problem& answered) {
  const auto source_type = ref::Type(asked.tensors[BENCHRNN_SRC_LAYER].type);
  Views shapes;
  for (const ref::Tensor tensor : ref::kTensors) {
    const benchrnn_tensor& original = asked.tensors[index_of(tensor)];
    ref::View before = to_view(original);
    const ref::View& after = shapes[tensor] = to_view(answered.tensors[index_of(tensor)]);
    const int64_t of_two_biases = 2 * asked.tensors[BENCHRNN_WEIGHTS_LAYER].dims[3];
    if (tensor == diff(ref::Tensor::bias) && after.dims[2] == of_two_biases)
      before.dims[2] = of_two_biases;
    const bool is_narrowed =
        is_gradient(tensor) && after.type == source_type && format_of(source_type).bytes == 2;
    const bool is_allowed =
        after.rank == before.rank &&
        (!after ||
         (after.dims == before.dims && (after.type == before.type || is_narrowed) &&
          (after.strides == before.strides || original.any_layout != 0) && is_well_formed(after)));
    if (!is_allowed) {
      throw BackendError(BENCHRNN_FAILED, "create() changed " + name_of(tensor) + " as it may not");
    }
  }
  return shapes;
}

}  // namespace benchrnn
