#include "native/buffers.hpp"

#include <algorithm>
#include <tuple>

#include "cuda/problem.hpp"
#include "native/layouts.hpp"
#include "native/reductions.hpp"

namespace benchrnn::native {
namespace {

constexpr int64_t kStepsWorthTransposing = 8, kRowsWorthTransposing = 4096,
                  kRowsWorthPadding = 2048;
constexpr int64_t kInputsWorthTransposing = 768, kTransposedRows = 8192;

// An LBR cell keeps its recurrent candidate beside the gates.
int64_t gate_channels(const benchrnn_problem& problem) {
  const bool extra =
      cuda::is_linear_before_reset(problem.cell) && problem.purpose != BENCHRNN_INFERENCE;
  return (cuda::gate_count(problem.cell) + (extra ? 1 : 0)) * problem.hidden_channels;
}

bool has_inner_product(const benchrnn_problem& problem) {
  return cuda::is_vanilla_gru(problem.cell) || cuda::has(problem, BENCHRNN_WEIGHTS_PROJECTION);
}

// A product whose result would not fill the GPU divides its sums into parts, and keeps them here.
int64_t gemm_workspace_bytes(const benchrnn_problem& problem) {
  constexpr int64_t kMebibyte = 1 << 20;
  const bool is_backward = problem.purpose == BENCHRNN_GRADIENTS;
  const auto weights = static_cast<int64_t>(span_bytes(problem.tensors[BENCHRNN_WEIGHTS_ITER]));
  return ((is_backward ? 7 : 4) * kMebibyte) + std::min(weights / 2, 24 * kMebibyte);
}

int64_t bytes_of(const View& buffer) {
  return buffer.dims[0] * buffer.strides[0] * static_cast<int64_t>(element_bytes(buffer.type));
}

// Small products leave most of the GPU idle. Launched directly, they wait for the host anyway.
int64_t count_task_queues(const benchrnn_problem& problem) {
  constexpr double kSmall = 2e10;  // multiplications
  const double multiplications =
      static_cast<double>(problem.steps * problem.batch) *
      static_cast<double>(gate_channels(problem)) *
      static_cast<double>(std::max(cuda::most_input_channels(problem), problem.state_channels));
  if (problem.execution != BENCHRNN_GRAPH || multiplications > kSmall) return 1;
  return problem.purpose == BENCHRNN_GRADIENTS ? 4 : 1 + cuda::direction_count(problem);
}

// Whether a layer may overwrite its input. If the fused or single-step kernel reads the input
// itself, some of its blocks write a step while others still read it.
bool works_in_place(const Schedule& forward) {
  return forward.as<cluster::Tiling>() != nullptr || !forward.takes_input();
}

bool can_stack_in_output(const benchrnn_problem& problem) {
  return problem.purpose == BENCHRNN_INFERENCE && !cuda::joins_directions(problem) &&
         is_aligned_matrix(problem.tensors[BENCHRNN_DST_LAYER]) &&
         cuda::first_output_channel(problem, 1) % 8 == 0;
}

}  // namespace

Buffers::Buffers(const benchrnn_problem& problem, const Implementation& implementation,
                 cuda::Memory& memory)
    : type(implementation.forward.as<fused::Tiling>() != nullptr
               ? problem.tensors[BENCHRNN_SRC_LAYER].type
               : storage_type(problem)),
      gate_steps(problem.purpose == BENCHRNN_INFERENCE ? implementation.forward.sweep_steps
                                                       : problem.steps),
      task_queues(count_task_queues(problem)),
      layers(static_cast<size_t>(problem.layers)),
      problem_(problem),
      implementation_(implementation),
      memory_(memory) {
  sweeps_write_output = problem.direction != BENCHRNN_SUM && !widens();
  stacks_in_output =
      sweeps_write_output && works_in_place(implementation.forward) && can_stack_in_output(problem);
  make_input();
  if (cuda::joins_directions(problem)) make_joined_outputs();
  make_states();
  make_gates();
  make_recurrence_scratch();
  if (problem.purpose == BENCHRNN_GRADIENTS) make_gradient_scratch();
  make_queue_scratch();
  if (cuda::is_quantized(problem)) make_int8_scratch();
}

bool Buffers::widens() const { return type != problem_.tensors[BENCHRNN_SRC_LAYER].type; }

std::vector<Schedule> Buffers::passes() const {
  if (problem_.purpose != BENCHRNN_GRADIENTS) return {implementation_.forward};
  return {implementation_.forward, implementation_.backward};
}

bool Buffers::has_wavefront() const {
  return std::ranges::any_of(passes(), &Schedule::is_wavefront);
}

View Buffers::make(const char* name, benchrnn_type element_type, int64_t outer, int64_t rows,
                   int64_t columns, Life life) {
  const int64_t pitch =
      element_bytes(element_type) == 1 ? (columns + 15) / 16 * 16 : aligned_length(columns);
  const size_t bytes = static_cast<size_t>(outer * rows * pitch) * element_bytes(element_type);
  (life == Life::workspace ? workspace_bytes : scratch_bytes) += bytes;
  return cuda::dense_view(memory_.allocate(name, bytes), element_type, outer, rows, pitch)
      .channels(0, columns);
}

View Buffers::make_bytes(const char* name, int64_t bytes) {
  return bytes == 0 ? View{} : make(name, BENCHRNN_U8, 1, 1, bytes);
}

View Buffers::make_series(const char* name, int64_t steps, int64_t channels, bool is_kept) {
  return make(name, type, cuda::direction_count(problem_) * steps, problem_.batch, channels,
              is_kept ? Life::workspace : Life::scratch);
}

// cuBLASLt's fast kernels need whole pieces of 16 bytes. Without padding, what is left over takes
// another pass over the gates. That matters only if they are much larger than the weights.
bool Buffers::is_worth_padding(int64_t channels) const {
  const bool uses_tensor_cores = type != BENCHRNN_F32 || implementation_.products == Products::tf32;
  return uses_tensor_cores && !cuda::is_quantized(problem_) &&
         whole_pieces(channels, type) != channels &&
         problem_.steps * problem_.batch >= std::max(kRowsWorthPadding, 32 * channels);
}

void Buffers::make_input() {
  if (!copies_input(problem_) && !widens()) return;
  copies_input_by_sweep =
      gate_steps < problem_.steps && !widens() && !implementation_.forward.takes_input();
  input =
      make("the copy of src_layer", type,
           copies_input_by_sweep ? cuda::direction_count(problem_) * gate_steps : problem_.steps,
           problem_.batch, widens() ? cuda::most_input_channels(problem_) : problem_.input_channels,
           problem_.purpose == BENCHRNN_INFERENCE ? Life::scratch : Life::workspace);
  if (is_worth_padding(problem_.input_channels) && !implementation_.forward.takes_input()) {
    padded_input_weights = make("the padded input weights", type, cuda::direction_count(problem_),
                                cuda::gate_count(problem_.cell) * problem_.hidden_channels,
                                whole_pieces(problem_.input_channels, type));
  }
}

// In inference the layers alternate between two buffers.
void Buffers::make_joined_outputs() {
  const bool trains = problem_.purpose != BENCHRNN_INFERENCE;
  for (size_t layer = 0; layer + 1 < layers.size(); ++layer) {
    layers[layer].joined_output =
        trains || layer < 2
            ? make("a layer's output", problem_.tensors[BENCHRNN_SRC_LAYER].type, problem_.steps,
                   problem_.batch, cuda::layer_input_channels(problem_, 1),
                   trains ? Life::workspace : Life::scratch)
            : layers[layer - 2].joined_output;
  }
}

// In inference the layers share one series of states, or alternate between two. If nothing reads
// them later there are none, or the single step that a stepwise sweep needs.
void Buffers::make_states() {
  const bool trains = problem_.purpose != BENCHRNN_INFERENCE;
  const bool is_stepwise = implementation_.forward.as<Stepwise>() != nullptr;
  const bool are_read =
      trains || !sweeps_write_output ||
      (layers.size() > 1 && !stacks_in_output && !cuda::joins_directions(problem_));
  const size_t series = works_in_place(implementation_.forward) ? 1 : 2;
  for (size_t layer = 0; layer < layers.size(); ++layer) {
    const bool is_read = trains || (layer + 1 < layers.size() ? are_read : !sweeps_write_output);
    if (!is_read && !is_stepwise) continue;
    layers[layer].states =
        trains || layer < series
            ? make_series("the states", are_read ? problem_.steps + 1 : 1,
                          std::max(problem_.state_channels, problem_.output_channels), trains)
            : layers[layer - series].states;
  }
}

void Buffers::make_gates() {
  const Schedule& forward = implementation_.forward;
  const bool trains = problem_.purpose != BENCHRNN_INFERENCE;
  const bool keeps = trains && !implementation_.recomputes;
  const int64_t hidden = problem_.hidden_channels;
  View gates, cells, inner;
  for (LayerBuffers& layer : layers) {
    if (&layer == layers.data() || keeps || forward.is_wavefront) {
      if (trains || !forward.takes_input())
        gates = make_series("the gates", gate_steps, gate_channels(problem_), keeps);
      if (problem_.cell == BENCHRNN_LSTM && trains)
        cells = make_series("the cell states", problem_.steps + 1, hidden, keeps);
      if (has_inner_product(problem_) && (trains || forward.as<Stepwise>() != nullptr))
        inner = make_series("the inner states", trains ? problem_.steps : 1, hidden, keeps);
    }
    std::tie(layer.gates, layer.cells, layer.inner) = std::tie(gates, cells, inner);
  }
}

StepBuffers Buffers::make_step_buffers() {
  const auto make_step = [&](const char* name, benchrnn_type step_type, int64_t columns) {
    View view = make(name, step_type, 1, problem_.batch, columns);
    view.strides[0] = 0;
    return view;
  };
  const int64_t widest =
      std::max({problem_.state_channels, problem_.hidden_channels, problem_.output_channels});
  StepBuffers buffers{
      .gate_sized = make_step("a step's products", type,
                              std::max(gate_channels(problem_), problem_.output_channels)),
      .cell = make_step("a step's cell state", BENCHRNN_F32, widest)};
  if (problem_.purpose != BENCHRNN_GRADIENTS || implementation_.backward.as<Stepwise>() == nullptr)
    return buffers;
  buffers.diff_state = make_step("the state's gradient", BENCHRNN_F32, widest);
  buffers.diff_through_weights = make_step("a step's backward product", BENCHRNN_F32, widest);
  if (has_inner_product(problem_))
    buffers.diff_inner = make_step("the inner state's gradient", BENCHRNN_F32, widest);
  return buffers;
}

void Buffers::make_recurrence_scratch() {
  const int64_t directions = cuda::direction_count(problem_);
  int64_t kernel_bytes = 0;
  bool has_steps = false, has_sweeps = false;
  for (const Schedule& pass : passes()) {
    if (const auto* tiling = pass.as<persistent::Tiling>())
      kernel_bytes = std::max(kernel_bytes, tiling->scratch_bytes());
    if (const auto* tiling = pass.as<cluster::Tiling>())
      kernel_bytes = std::max(kernel_bytes, directions * tiling->packed_bytes());
    if (const auto* tiling = pass.as<fused::Tiling>())
      kernel_bytes = std::max(kernel_bytes, tiling->scratch_bytes);
    if (const auto* tiling = pass.as<wide::Tiling>())
      kernel_bytes = std::max(kernel_bytes, tiling->scratch_bytes);
    has_steps |= pass.as<Stepwise>() != nullptr;
    has_sweeps |= pass.sweep_steps < problem_.steps;
  }
  const bool transposes = has_steps && implementation_.products == Products::tf32 &&
                          problem_.steps >= kStepsWorthTransposing;
  const bool transposes_input =
      (implementation_.products == Products::tf32 || is_worth_padding(problem_.input_channels)) &&
      problem_.purpose == BENCHRNN_GRADIENTS &&
      problem_.steps * problem_.batch >= kRowsWorthTransposing;
  const auto make_transposed = [&](bool is_wanted, int64_t inputs) {
    const int64_t outputs = cuda::gate_count(problem_.cell) * problem_.hidden_channels;
    return is_wanted ? make("the transposed weights", type, directions, 1,
                            aligned_length(inputs) * aligned_length(outputs))
                     : View{};
  };
  transposed_weights = make_transposed(transposes, problem_.state_channels);
  if (has_steps) step = make_step_buffers();
  View between, kernel_scratch, transposed_input;
  for (LayerBuffers& layer : layers) {
    if (&layer == layers.data() || has_wavefront()) {
      if (has_sweeps) {
        between = make("the states between sweeps", BENCHRNN_F32, 2 * directions, problem_.batch,
                       std::max(problem_.hidden_channels, problem_.output_channels));
      }
      kernel_scratch = make_bytes("the recurrence kernel's scratch", kernel_bytes);
      transposed_input = make_transposed(transposes_input, cuda::most_input_channels(problem_));
    }
    layer.between_sweeps = between;
    layer.kernel_scratch = kernel_scratch;
    layer.transposed_input_weights = transposed_input;
  }
}

// The queues share one product's workspace. The gradients of a long sequence each want more. They
// get it while that and the copies of sequences take no more room than one more layer's states,
// which keeps the total under cuDNN's. Past that, there are fewer queues.
void Buffers::make_queue_scratch() {
  const bool is_backward = problem_.purpose == BENCHRNN_GRADIENTS;
  const int64_t rows = problem_.steps * problem_.batch, channels = gate_channels(problem_);
  const int64_t shared = gemm_workspace_bytes(problem_);
  const int64_t wanted = is_backward ? std::min(shared, rows * channels / 8) : 0;
  const int64_t spare = bytes_of(layers[0].states) - bytes_of(input) - bytes_of(diff_input) -
                        bytes_of(diff_between_layers);
  const int64_t most = shared + std::max<int64_t>(spare, 0);
  if (wanted > 0) task_queues = std::min(task_queues, most / wanted);
  const int64_t count = std::max(task_queues, has_wavefront() ? problem_.layers : 1);
  const int64_t workspace = std::clamp(wanted, shared / count, most / count);
  const bool multiplies = is_backward || !implementation_.forward.takes_input();
  for (int64_t index = 0; index < count; ++index) {
    QueueScratch& queue = queues.emplace_back();
    if (multiplies) queue.gemm_workspace = make_bytes("the products' workspace", workspace);
    if (is_backward) {
      queue.partial_sums =
          make("the partial sums", BENCHRNN_F32, 1, partial_sum_rows(rows, channels), channels);
      const int64_t inputs = std::max(cuda::most_input_channels(problem_), problem_.state_channels);
      if (implementation_.products == Products::tf32 && rows >= 4 * kTransposedRows &&
          inputs >= kInputsWorthTransposing)
        queue.transposed_operand =
            make("a transposed operand", BENCHRNN_F32, 1, inputs, kTransposedRows);
      if (rows >= 32 * inputs &&
          (is_worth_padding(problem_.input_channels) || is_worth_padding(problem_.hidden_channels)))
        queue.padded_gradient = make("a padded gradient", BENCHRNN_F32, 1, 1,
                                     aligned_length(inputs) * aligned_length(channels));
    }
  }
}

void Buffers::make_gradient_scratch() {
  const benchrnn_problem& problem = problem_;
  const auto series = [&](const char* name, benchrnn_type series_type, int64_t copies,
                          int64_t channels) {
    return make(name, series_type, copies * problem.steps, problem.batch, channels);
  };
  if (!is_matrix(problem.tensors[BENCHRNN_DIFF_SRC_LAYER])) {
    diff_input = series("the copy of diff_src_layer", BENCHRNN_F32, 1, problem.input_channels);
  }
  const bool joins = cuda::joins_directions(problem);
  diff_src_layer_serves = !joins && problem.input_channels == problem.output_channels &&
                          is_aligned_matrix(problem.tensors[BENCHRNN_DIFF_SRC_LAYER]);
  const int copies = (joins ? 1 : cuda::direction_count(problem)) - (diff_src_layer_serves ? 1 : 0);
  if (problem.layers > 1 && copies > 0) {
    diff_between_layers = series("the gradient between layers", BENCHRNN_F32, copies,
                                 cuda::layer_input_channels(problem, 1));
  }
  if (cuda::has(problem, BENCHRNN_WEIGHTS_PROJECTION)) {
    diff_projected = series("the projection's gradient", storage_type(problem),
                            cuda::direction_count(problem), problem.output_channels);
  }
  if (cuda::has(problem, BENCHRNN_ATTENTION)) {
    diff_attention_terms =
        series("the attention's gradient terms", BENCHRNN_F32, 1, problem.hidden_channels);
  }
}

void Buffers::make_int8_scratch() {
  for (const auto id :
       {BENCHRNN_WEIGHTS_LAYER, BENCHRNN_WEIGHTS_ITER, BENCHRNN_WEIGHTS_PROJECTION}) {
    if (!cuda::has(problem_, id) || !widens()) continue;
    wide_weights.at(id) = make("the widened weights", BENCHRNN_F32, 1, 1,
                               static_cast<int64_t>(span_bytes(problem_.tensors[id])));
  }
  const auto scales = [&](const char* name, int64_t count) {
    View view = make(name, BENCHRNN_F32, 1, 1, count);
    if (count == 1) view.strides[2] = 0;
    return view;
  };
  const benchrnn_quantization& quantization = problem_.quantization;
  weight_scales = scales("the weights' scales", quantization.weight_scale_count);
  if (cuda::has(problem_, BENCHRNN_WEIGHTS_PROJECTION)) {
    projection_scales = scales("the projection's scales", quantization.projection_scale_count);
  }
}

}  // namespace benchrnn::native
