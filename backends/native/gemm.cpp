#include "native/gemm.hpp"

#include <algorithm>
#include <bit>
#include <span>
#include <string>
#include <utility>

#include "cuda/error.hpp"
#include "native/split_gemm.hpp"

namespace benchrnn::native {
namespace {

void check(cublasStatus_t status, const char* function) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  cuda::fail(status == CUBLAS_STATUS_ALLOC_FAILED ? BENCHRNN_OUT_OF_MEMORY : BENCHRNN_FAILED,
             std::string(function) + ": " + cublasLtGetStatusName(status));
}

// Made on first use, and kept for the life of the process.
cublasLtHandle_t handle_for(const cuda::Device& device) {
  static std::map<int, cublasLtHandle_t> handles;
  cublasLtHandle_t& handle = handles[device.index];
  if (handle == nullptr) check(cublasLtCreate(&handle), "cublasLtCreate");
  return handle;
}

cudaDataType data_type(benchrnn_type type) {
  if (type == BENCHRNN_F32) return CUDA_R_32F;
  return type == BENCHRNN_F16 ? CUDA_R_16F : CUDA_R_16BF;
}

// The stride of an axis of one element says nothing.
bool is_row_major(const View& matrix) {
  const bool columns_adjacent = matrix.strides[2] == 1 || matrix.dims[2] == 1;
  const bool rows_adjacent = matrix.strides[1] == 1 && matrix.dims[1] > 1;
  return columns_adjacent && !rows_adjacent;
}

// Whether nothing but the length of that axis keeps a matrix from the fast kernels.
bool has_tail(const View& matrix, int axis) {
  const auto is_whole = [&](int64_t count) {
    return static_cast<size_t>(count) * element_bytes(matrix.type) % 16 == 0;
  };
  return matrix.strides[axis] == 1 && matrix.dims[axis] > 8 && !is_whole(matrix.dims[axis]) &&
         is_whole(matrix.strides[3 - axis]) && std::bit_cast<uint64_t>(matrix.data) % 16 == 0;
}

template <class Value>
void prefer(cublasLtMatmulPreferenceOpaque_t& preference,
            cublasLtMatmulPreferenceAttributes_t attribute, Value value) {
  check(cublasLtMatmulPreferenceSetAttribute(&preference, attribute, &value, sizeof value),
        "cublasLtMatmulPreferenceSetAttribute");
}

// Whether a kernel that splits its sums keeps the parts in the result's type. All add the parts in
// a fixed order. Told to leave these out, the heuristic may choose a kernel ten times slower.
bool rounds_partial_sums(const cublasLtMatmulAlgo_t& algorithm) {
  uint32_t scheme = 0;
  size_t written = 0;
  check(cublasLtMatmulAlgoConfigGetAttribute(&algorithm, CUBLASLT_ALGO_CONFIG_REDUCTION_SCHEME,
                                             &scheme, sizeof scheme, &written),
        "cublasLtMatmulAlgoConfigGetAttribute");
  return scheme == CUBLASLT_REDUCTION_SCHEME_INPLACE ||
         scheme == CUBLASLT_REDUCTION_SCHEME_OUTPUT_TYPE;
}

}  // namespace

// A matrix as cuBLASLt sees it: stored by columns, and perhaps to be transposed.
struct Gemm::Operand {
  Operand(const View& matrix, bool transposed)
      : stored(transposed ? matrix.transposed() : matrix),
        transposed(transposed),
        leading(std::max(stored.strides[2], stored.dims[1])) {
    const uint64_t bits = std::bit_cast<uint64_t>(stored.data) |
                          (static_cast<uint64_t>(leading) * element_bytes(stored.type)) | 16U;
    alignment = 1U << static_cast<unsigned>(std::countr_zero(bits));
  }

  void describe(cublasLtMatrixLayoutOpaque_t& layout) const {
    check(cublasLtMatrixLayoutInit(&layout, data_type(stored.type),
                                   static_cast<uint64_t>(stored.dims[1]),
                                   static_cast<uint64_t>(stored.dims[2]), leading),
          "cublasLtMatrixLayoutInit");
  }

  [[nodiscard]] View matrix() const { return transposed ? stored.transposed() : stored; }

  [[nodiscard]] std::array<int64_t, 5> key() const {
    return {stored.dims[1], stored.dims[2], leading, alignment,
            (2 * stored.type) + (transposed ? 1 : 0)};
  }

  View stored;
  bool transposed;
  int64_t leading;
  uint32_t alignment = 0;
};

struct Gemm::Plan {
  cublasLtMatmulDescOpaque_t operation;
  cublasLtMatrixLayoutOpaque_t result, left, right;
  cublasLtMatmulHeuristicResult_t choice;
};

Gemm::Gemm(const cuda::Device& device, cudaStream_t stream, Products products, View workspace)
    : handle_(handle_for(device)),
      stream_(stream),
      multiprocessors_(device.properties.multiProcessorCount),
      products_(products),
      workspace_(workspace) {}

bool Gemm::choose_kernel(Plan& plan, cublasLtMatmulPreferenceOpaque_t& preference,
                         benchrnn_type result_type) const {
  std::array<cublasLtMatmulHeuristicResult_t, 8> choices{};
  int found = 0;
  check(cublasLtMatmulAlgoGetHeuristic(handle_, &plan.operation, &plan.left, &plan.right,
                                       &plan.result, &plan.result, &preference, choices.size(),
                                       choices.data(), &found),
        "cublasLtMatmulAlgoGetHeuristic");
  for (const auto& choice : std::span(choices.data(), static_cast<size_t>(found))) {
    plan.choice = choice;
    if (result_type == BENCHRNN_F32 || !rounds_partial_sums(choice.algo)) return true;
  }
  return false;
}

std::shared_ptr<Gemm::Plan> Gemm::make_plan(const Operand& result, const Operand& left,
                                            const Operand& right) const {
  auto plan = std::make_shared<Plan>();
  const bool tf32 = products_ == Products::tf32;
  check(cublasLtMatmulDescInit(
            &plan->operation, tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F, CUDA_R_32F),
        "cublasLtMatmulDescInit");
  const auto set_transposition = [&](cublasLtMatmulDescAttributes_t side, const Operand& operand) {
    const cublasOperation_t value = operand.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    check(cublasLtMatmulDescSetAttribute(&plan->operation, side, &value, sizeof value),
          "cublasLtMatmulDescSetAttribute");
  };
  set_transposition(CUBLASLT_MATMUL_DESC_TRANSA, left);
  set_transposition(CUBLASLT_MATMUL_DESC_TRANSB, right);
  result.describe(plan->result);
  left.describe(plan->left);
  right.describe(plan->right);

  cublasLtMatmulPreferenceOpaque_t preference;
  check(cublasLtMatmulPreferenceInit(&preference), "cublasLtMatmulPreferenceInit");
  prefer(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, workspace_.dims[2]);
  prefer(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, left.alignment);
  prefer(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, right.alignment);
  prefer(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, result.alignment);
  prefer(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, result.alignment);
  if (choose_kernel(*plan, preference, result.stored.type)) return plan;
  prefer(preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
         uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
  if (choose_kernel(*plan, preference, result.stored.type)) return plan;

  throw BackendError(BENCHRNN_FAILED, "cuBLASLt has no kernel for a product");
}

void Gemm::multiply(const View& result, const View& left, const View& right, Update update) {
  const bool uses_tensor_cores = left.type != BENCHRNN_F32 || products_ == Products::tf32;
  if (uses_tensor_cores) {
    multiply_in_aligned_parts(as_matrix(result), as_matrix(left), as_matrix(right), update);
  } else {
    launch(as_matrix(result), as_matrix(left), as_matrix(right), update);
  }
}

// cuBLASLt's fast kernels need each matrix's adjacent axis to be whole 16-byte pieces. In a large
// product the few rows, columns or terms left over are worth a launch of their own.
// NOLINTNEXTLINE(misc-no-recursion): at most once for each axis.
void Gemm::multiply_in_aligned_parts(const View& result, const View& left, const View& right,
                                     Update update) {
  constexpr int64_t kLarge = int64_t{1} << 30;  // multiplications
  const int64_t rows = result.dims[1];
  const int64_t columns = result.dims[2];
  const int64_t depth = left.dims[2];
  const auto parts_of = [](int64_t size) {
    return std::array{std::pair{size / 8 * 8, size % 8}, std::pair{int64_t{0}, size / 8 * 8}};
  };
  if (rows * columns < kLarge / depth) return launch(result, left, right, update);
  if (has_tail(result, 1) || has_tail(left, 1)) {
    for (const auto& [first, count] : parts_of(rows)) {
      multiply_in_aligned_parts(result.slice(1, first, count), left.slice(1, first, count), right,
                                update);
    }
  } else if (has_tail(result, 2) || has_tail(right, 2)) {
    for (const auto& [first, count] : parts_of(columns)) {
      multiply_in_aligned_parts(result.slice(2, first, count), left, right.slice(2, first, count),
                                update);
    }
  } else if (has_tail(left, 2) || has_tail(right, 1)) {
    // The small part comes first, so that its rounding to the result's type is small too.
    for (const auto& [first, count] : parts_of(depth)) {
      launch(result, left.slice(2, first, count), right.slice(1, first, count),
             std::exchange(update, Update::add));
    }
  } else {
    launch(result, left, right, update);
  }
}

void Gemm::launch(const View& result, const View& left, const View& right, Update update) {
  // A result stored by rows is the transposed product, stored by columns.
  const bool swap = is_row_major(result);
  const auto operand = [&](const View& matrix) {
    return Operand(swap ? matrix.transposed() : matrix, is_row_major(matrix) != swap);
  };
  const Operand c = operand(result);
  const Operand a = operand(swap ? right : left);
  const Operand b = operand(swap ? left : right);

  if (products_ == Products::split_tf32) {
    multiply_split(c.matrix(), a.matrix(), b.matrix(), update == Update::add, workspace_,
                   multiprocessors_, stream_);
    return;
  }

  Key key{};
  auto* next = key.begin();
  for (const Operand* each : {&c, &a, &b}) next = std::ranges::copy(each->key(), next).out;
  std::shared_ptr<Plan>& plan = plans_[key];
  if (!plan) plan = make_plan(c, a, b);

  const float alpha = 1;
  const float beta = update == Update::add ? 1 : 0;
  check(cublasLtMatmul(handle_, &plan->operation, &alpha, a.stored.data, &plan->left, b.stored.data,
                       &plan->right, &beta, result.data, &plan->result, result.data, &plan->result,
                       &plan->choice.algo, workspace_.data, static_cast<size_t>(workspace_.dims[2]),
                       stream_),
        "cublasLtMatmul");
}

}  // namespace benchrnn::native
