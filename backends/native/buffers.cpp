#include "native/buffers.hpp"

#include <algorithm>

#include "cuda/problem.hpp"
#include "native/layouts.hpp"
#include "native/reductions.hpp"

namespace benchrnn::native {
namespace {

constexpr int64_t kStepsWorthTurning = 8;

// An LBR cell keeps its recurrent candidate beside the gates.
int64_t gate_channels(const benchrnn_problem& problem) {
  const bool extra =
      cuda::is_linear_before_reset(problem.cell) && problem.purpose != BENCHRNN_INFERENCE;
  return (cuda::gate_count(problem.cell) + (extra ? 1 : 0)) * problem.hidden_channels;
}

bool has_inner_product(const benchrnn_problem& problem) {
  return problem.cell == BENCHRNN_GRU || problem.cell == BENCHRNN_AUGRU ||
         cuda::has(problem, BENCHRNN_WEIGHTS_PROJECTION);
}

// A long sum is divided into parts when the result alone would not fill the GPU.
int64_t gemm_workspace_bytes(const benchrnn_problem& problem) {
  constexpr int64_t kMebibyte = 1 << 20;
  const auto weights = static_cast<int64_t>(span_bytes(problem.tensors[BENCHRNN_WEIGHTS_ITER]));
  return ((problem.purpose == BENCHRNN_GRADIENTS ? 7 : 4) * kMebibyte) +
         std::min(weights / 2, 24 * kMebibyte);
}

// A copy also zeroes what lies past a row's length, and aligns the rows.
bool copies_input(const benchrnn_problem& problem) {
  return !is_aligned_matrix(problem.tensors[BENCHRNN_SRC_LAYER]) || problem.lengths != nullptr ||
         cuda::is_quantized(problem);
}

// Inference holds the gates of only some steps. A further sweep costs some microseconds, so it is
// for long sequences, and for making room beside a large copy of the input.
int64_t choose_sweep_steps(const benchrnn_problem& problem) {
  constexpr int64_t kMostSteps = 256;
  constexpr int64_t kSmallCopy = 1 << 20;  // elements
  if (problem.purpose != BENCHRNN_INFERENCE) return problem.steps;
  int64_t sweeps = ((problem.steps - 1) / kMostSteps) + 1;
  if (copies_input(problem) && problem.steps * problem.batch * problem.input_channels > kSmallCopy)
    sweeps *= 2;
  return ((problem.steps - 1) / sweeps) + 1;
}

}  // namespace

Buffers::Buffers(const benchrnn_problem& problem, const Implementation& implementation,
                 cuda::Memory& memory)
    : sweep_steps(choose_sweep_steps(problem)), problem_(problem), memory_(memory) {
  make_input();
  make_histories(implementation);
  make_recurrence_scratch(implementation);
  gemm_workspace =
      make("the products' workspace", BENCHRNN_U8, 1, 1, gemm_workspace_bytes(problem));
  if (problem.purpose == BENCHRNN_GRADIENTS) make_gradient_scratch();
  if (cuda::is_quantized(problem)) make_int8_scratch();
}

View Buffers::make(const char* name, benchrnn_type type, int64_t outer, int64_t rows,
                   int64_t columns, Life life) {
  const int64_t pitch = aligned_length(columns);
  const size_t bytes = static_cast<size_t>(outer * rows * pitch) * element_bytes(type);
  (life == Life::workspace ? workspace_bytes : scratch_bytes) += bytes;
  return cuda::dense_view(memory_.allocate(name, bytes), type, outer, rows, pitch)
      .channels(0, columns);
}

View Buffers::make_step(const char* name, benchrnn_type type, int64_t columns) {
  View view = make(name, type, 1, problem_.batch, columns);
  view.strides[0] = 0;
  return view;
}

// A layer's input product is complete before its states are written, so in inference all layers
// share one history. Of what nothing reads later, each direction holds a single step.
void Buffers::make_histories(const Implementation& implementation) {
  const benchrnn_problem& problem = problem_;
  const benchrnn_type type = storage_type(problem);
  const bool trains = problem.purpose != BENCHRNN_INFERENCE;
  const bool keeps_gates = trains && !implementation.recomputes;
  const bool states_are_read =
      trains || !sweeps_write_output(problem) || (problem.layers > 1 && !stacks_in_output(problem));
  const auto series = [&](const char* name, benchrnn_type series_type, int64_t steps,
                          int64_t channels, bool kept) {
    return make(name, series_type, cuda::direction_count(problem) * steps, problem.batch, channels,
                kept ? Life::workspace : Life::scratch);
  };
  History history;
  for (int64_t layer = 0; layer < problem.layers; ++layer) {
    if ((layer == 0 || trains) && (states_are_read || !implementation.forward)) {
      history.states = series("the states", type, states_are_read ? problem.steps + 1 : 1,
                              std::max(problem.state_channels, problem.output_channels), trains);
    }
    if (layer == 0 || keeps_gates) {
      history.gates = series("the gates", type, sweep_steps, gate_channels(problem), keeps_gates);
      if (problem.cell == BENCHRNN_LSTM && trains) {
        history.cells = series("the cell states", type, problem.steps + 1, problem.hidden_channels,
                               keeps_gates);
      }
      if (has_inner_product(problem)) {
        history.inner = series("the inner states", type, trains ? problem.steps : 1,
                               problem.hidden_channels, keeps_gates);
      }
    }
    layers.push_back(history);
  }
  if (sweep_steps < problem.steps) {
    between_sweeps = series("the states between sweeps", BENCHRNN_F32, 2,
                            std::max(problem.hidden_channels, problem.output_channels), false);
  }
}

void Buffers::make_input() {
  if (!copies_input(problem_)) return;
  input = make("the copy of src_layer", storage_type(problem_), problem_.steps, problem_.batch,
               problem_.input_channels,
               problem_.purpose == BENCHRNN_INFERENCE ? Life::scratch : Life::workspace);
}

void Buffers::make_gradient_scratch() {
  const benchrnn_problem& problem = problem_;
  const auto series = [&](const char* name, benchrnn_type type, int64_t copies, int64_t channels) {
    return make(name, type, copies * problem.steps, problem.batch, channels);
  };
  if (!is_matrix(problem.tensors[BENCHRNN_DIFF_SRC_LAYER])) {
    diff_input = series("the copy of diff_src_layer", BENCHRNN_F32, 1, problem.input_channels);
  }
  if (problem.layers > 1) {
    diff_between_layers = series("the gradient between layers", BENCHRNN_F32,
                                 cuda::direction_count(problem), problem.output_channels);
  }
  if (cuda::has(problem, BENCHRNN_WEIGHTS_PROJECTION)) {
    diff_projected = series("the projection's gradient", storage_type(problem),
                            cuda::direction_count(problem), problem.output_channels);
  }
  if (cuda::has(problem, BENCHRNN_ATTENTION)) {
    diff_attention_terms =
        series("the attention's gradient terms", BENCHRNN_F32, 1, problem.hidden_channels);
  }
  const int64_t channels = gate_channels(problem);
  partial_sums = make("the partial sums", BENCHRNN_F32, 1,
                      partial_sum_rows(problem.steps * problem.batch, channels), channels);
}

void Buffers::make_recurrence_scratch(const Implementation& implementation) {
  const benchrnn_problem& problem = problem_;
  const auto bytes = [](const std::optional<Tiling>& tiling) {
    return tiling ? ring_bytes(*tiling) : 0;
  };
  const int64_t ring_size = std::max(bytes(implementation.forward), bytes(implementation.backward));
  if (ring_size != 0) ring = make("the exchange ring", BENCHRNN_U8, 1, 1, ring_size);

  const bool steps_backward = problem.purpose == BENCHRNN_GRADIENTS && !implementation.backward;
  if (implementation.forward && !steps_backward) return;
  step.gate_sized = make_step("a step's products", storage_type(problem),
                              std::max(gate_channels(problem), problem.output_channels));
  const int64_t widest =
      std::max({problem.state_channels, problem.hidden_channels, problem.output_channels});
  if (implementation.products == Products::tf32 && problem.steps >= kStepsWorthTurning) {
    turned_weights =
        make("the turned weights", BENCHRNN_F32, 1, 1,
             aligned_length(problem.state_channels) *
                 aligned_length(cuda::gate_count(problem.cell) * problem.hidden_channels));
  }
  step.cell = make_step("a step's cell state", BENCHRNN_F32, widest);
  if (!steps_backward) return;
  step.diff_state = make_step("the state's gradient", BENCHRNN_F32, widest);
  step.diff_through_weights = make_step("a step's backward product", BENCHRNN_F32, widest);
  if (has_inner_product(problem)) {
    step.diff_inner = make_step("the inner state's gradient", BENCHRNN_F32, widest);
  }
}

void Buffers::make_int8_scratch() {
  for (const auto id :
       {BENCHRNN_WEIGHTS_LAYER, BENCHRNN_WEIGHTS_ITER, BENCHRNN_WEIGHTS_PROJECTION}) {
    if (!cuda::has(problem_, id)) continue;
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
