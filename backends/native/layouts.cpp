#include "native/layouts.hpp"

#include <algorithm>
#include <array>
#include <string>

#include "cuda/problem.hpp"

namespace benchrnn::native {
namespace {

constexpr std::array kMatrices{BENCHRNN_WEIGHTS_LAYER,      BENCHRNN_WEIGHTS_ITER,
                               BENCHRNN_WEIGHTS_PROJECTION, BENCHRNN_DIFF_WEIGHTS_LAYER,
                               BENCHRNN_DIFF_WEIGHTS_ITER,  BENCHRNN_DIFF_WEIGHTS_PROJECTION};

// Counts within a layer are 32-bit.
constexpr int64_t kMostRows = int64_t{1} << 30;
constexpr int64_t kMostChannels = 4'000'000;

bool is_adjacent(const benchrnn_tensor& tensor, int axis) {
  return tensor.dims[axis] == 1 || tensor.strides[axis] == 1;
}

// Whether two neighbouring axes can be walked as one.
bool merges(const benchrnn_tensor& tensor, int outer) {
  return tensor.dims[outer] == 1 || tensor.dims[outer + 1] == 1 ||
         tensor.strides[outer] == tensor.dims[outer + 1] * tensor.strides[outer + 1];
}

bool is_weights_matrix(const benchrnn_tensor& tensor) {
  if (tensor.rank == 5 && !merges(tensor, 3)) return false;
  return is_adjacent(tensor, 2) || is_adjacent(tensor, tensor.rank - 1);
}

void require(bool condition, benchrnn_status status, benchrnn_tensor_id id, const char* need) {
  if (!condition) throw BackendError(status, std::string(cuda::tensor_name(id)) + " must " + need);
}

void require_types(const benchrnn_problem& problem) {
  for (int index = 0; index < BENCHRNN_TENSOR_COUNT; ++index) {
    const auto id = static_cast<benchrnn_tensor_id>(index);
    const benchrnn_type type = problem.tensors[id].type;
    if (!cuda::has(problem, id)) continue;
    if (id >= BENCHRNN_DIFF_SRC_LAYER || id == BENCHRNN_WEIGHTS_PEEPHOLE) {
      require(type == BENCHRNN_F32, BENCHRNN_UNSUPPORTED_TYPE, id, "be f32");
    } else if (id == BENCHRNN_BIAS) {
      require(type == BENCHRNN_F32 || type == storage_type(problem), BENCHRNN_UNSUPPORTED_TYPE, id,
              "be f32, or have the type of the states");
    } else if (id == BENCHRNN_ATTENTION ||
               (!cuda::is_quantized(problem) &&
                (id == BENCHRNN_DST_LAYER || std::ranges::count(kMatrices, id) != 0))) {
      require(type == storage_type(problem), BENCHRNN_UNSUPPORTED_TYPE, id,
              "have the type of the states");
    }
  }
}

}  // namespace

benchrnn_type storage_type(const benchrnn_problem& problem) {
  return cuda::is_quantized(problem) ? BENCHRNN_F32 : problem.tensors[BENCHRNN_SRC_LAYER].type;
}

void require_support(const benchrnn_problem& problem) {
  if (cuda::is_quantized(problem)) {
    const bool has_int8_form = problem.cell == BENCHRNN_LSTM || problem.cell == BENCHRNN_GRU;
    if (!has_int8_form || problem.purpose != BENCHRNN_INFERENCE) {
      throw BackendError(BENCHRNN_UNSUPPORTED, "int8 is for LSTM and GRU inference");
    }
  }
  if (problem.steps > kMostRows / problem.batch ||
      std::max({problem.input_channels, problem.state_channels, problem.hidden_channels,
                problem.output_channels}) > kMostChannels) {
    throw BackendError(BENCHRNN_UNSUPPORTED, "steps times batch over 2^30, or 4,000,000 channels");
  }
  require_types(problem);
  for (const benchrnn_tensor_id id : kMatrices) {
    require(!cuda::has(problem, id) || is_weights_matrix(problem.tensors[id]), BENCHRNN_UNSUPPORTED,
            id, "have adjacent inputs or adjacent outputs");
  }
  for (const benchrnn_tensor_id id :
       {BENCHRNN_DST_LAYER, BENCHRNN_DIFF_DST_LAYER, BENCHRNN_BIAS, BENCHRNN_WEIGHTS_PEEPHOLE}) {
    const benchrnn_tensor& tensor = problem.tensors[id];
    require(!cuda::has(problem, id) || is_adjacent(tensor, tensor.rank - 1), BENCHRNN_UNSUPPORTED,
            id, "have adjacent channels");
  }
}

void choose_layouts(benchrnn_problem& problem) {
  for (const benchrnn_tensor_id id : kMatrices) {
    benchrnn_tensor& tensor = problem.tensors[id];
    if (tensor.rank == 0 || tensor.any_layout == 0) continue;
    tensor.strides[2] = 1;
    int64_t stride = aligned_length(tensor.dims[2]);
    for (int axis = tensor.rank - 1; axis >= 0; --axis) {
      if (axis == 2) continue;
      tensor.strides[axis] = stride;
      stride *= tensor.dims[axis];
    }
  }
}

bool is_matrix(const benchrnn_tensor& sequence) {
  return is_adjacent(sequence, 2) && merges(sequence, 0);
}

bool is_aligned_matrix(const benchrnn_tensor& sequence) {
  const int64_t row_stride = sequence.dims[1] == 1 ? sequence.strides[0] : sequence.strides[1];
  return is_matrix(sequence) &&
         static_cast<size_t>(row_stride) * element_bytes(sequence.type) % 16 == 0;
}

bool copies_input(const benchrnn_problem& problem) {
  return !is_aligned_matrix(problem.tensors[BENCHRNN_SRC_LAYER]) ||
         (problem.lengths != nullptr && problem.purpose != BENCHRNN_INFERENCE);
}

cuda::View weights_matrix(const cuda::View& part) {
  const int64_t output_stride = part.dims[2] == 1 ? part.strides[1] : part.strides[2];
  return {part.data,
          part.type,
          {1, part.dims[0], part.dims[1] * part.dims[2]},
          {0, part.strides[0], output_stride}};
}

}  // namespace benchrnn::native
