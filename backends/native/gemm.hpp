// Matrix products, with sums in f32.
#pragma once

#include <cublasLt.h>

#include <array>
#include <map>
#include <memory>

#include "cuda/device.hpp"
#include "cuda/view.hpp"
#include "native/schedules.hpp"

namespace benchrnn::native {

using cuda::View;

enum class Update : uint8_t { overwrite, add };

class Gemm {
 public:
  Gemm(const cuda::Device& device, cudaStream_t stream, Products products, View workspace);

  // result = left * right. A view's first two axes together are its rows. Either its rows or its
  // columns must be adjacent.
  void multiply(const View& result, const View& left, const View& right,
                Update update = Update::overwrite);

 private:
  struct Operand;
  struct Plan;
  using Key = std::array<int64_t, 15>;

  [[nodiscard]] std::shared_ptr<Plan> make_plan(const Operand& result, const Operand& left,
                                                const Operand& right) const;

  bool choose_kernel(Plan& plan, cublasLtMatmulPreferenceOpaque_t& preference,
                     benchrnn_type result_type) const;
  void multiply_in_aligned_parts(const View& result, const View& left, const View& right,
                                 Update update);
  void launch(const View& result, const View& left, const View& right, Update update);

  cublasLtHandle_t handle_;
  cudaStream_t stream_;
  int multiprocessors_;
  Products products_;
  View workspace_;
  std::map<Key, std::shared_ptr<Plan>> plans_;
};

// A sequence as one matrix with a row for each step and batch row.
inline View as_matrix(const View& view) {
  const int64_t row_stride = view.dims[1] == 1 ? view.strides[0] : view.strides[1];
  if (view.dims[0] == 1) return view;
  return {view.data,
          view.type,
          {1, view.dims[0] * view.dims[1], view.dims[2]},
          {0, row_stride, view.strides[2]}};
}

}  // namespace benchrnn::native
