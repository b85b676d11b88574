#include "driver/host/translate.hpp"

#include <algorithm>

#include "benchrnn/module.hpp"

namespace benchrnn {
namespace {

// The enumerations run in the same order.
static_assert(ref::kTensorCount == BENCHRNN_TENSOR_COUNT && ref::kMaxRank == BENCHRNN_MAX_RANK);
static_assert(index_of(diff(ref::Tensor::bias)) == BENCHRNN_DIFF_BIAS);
static_assert(static_cast<int>(ref::Type::s8) == BENCHRNN_S8);
static_assert(static_cast<int>(ref::CellKind::lbr_augru) == BENCHRNN_LBR_AUGRU);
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

ref::View to_view(const benchrnn_tensor& tensor) {
  return {nullptr, ref::Type(tensor.type), tensor.rank, std::to_array(tensor.dims),
          std::to_array(tensor.strides)};
}

}  // namespace

benchrnn_problem to_interface(const Case& c, const ref::Problem& problem,
                              const benchrnn_device& device) {
  const bool has_activation = problem.cell == ref::CellKind::rnn;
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
  };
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

Views agreed_shapes(const benchrnn_problem& asked, const benchrnn_problem& answered) {
  const auto source_type = ref::Type(asked.tensors[BENCHRNN_SRC_LAYER].type);
  Views shapes;
  for (const ref::Tensor tensor : ref::kTensors) {
    const benchrnn_tensor& original = asked.tensors[index_of(tensor)];
    const ref::View before = to_view(original);
    const ref::View& after = shapes[tensor] = to_view(answered.tensors[index_of(tensor)]);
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
