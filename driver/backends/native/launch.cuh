// Chooses a kernel's types at run time, and runs a function once for each row and channel.
#pragma once

#include <algorithm>

#include "cuda/error.hpp"
#include "cuda/view.cuh"
#include "native/cells.cuh"

namespace benchrnn::native {

// Calls `function` with a value of the storage type.
template <class Function>
void with_type(benchrnn_type type, const Function& function) {
  if (type == BENCHRNN_F16) return function(__half{});
  if (type == BENCHRNN_BF16) return function(__nv_bfloat16{});
  function(float{});
}

// An AUGRU is a GRU with an attention.
template <class Function>
void with_cell(benchrnn_cell cell, const Function& function) {
  if (cell == BENCHRNN_RNN) return function(Rnn{});
  if (cell == BENCHRNN_LSTM) return function(Lstm{});
  if (cell == BENCHRNN_GRU || cell == BENCHRNN_AUGRU) return function(VanillaGru{});
  function(LbrGru{});
}

constexpr int kUnitsPerBlock = 64;
constexpr int kRowsPerBlock = 4;

template <class Body>
__global__ void __launch_bounds__(kUnitsPerBlock* kRowsPerBlock)
    for_each_kernel(const __grid_constant__ Body body, int64_t rows, int units) {
  const int64_t row = int64_t{blockIdx.x} * kRowsPerBlock + threadIdx.y;
  const int unit = blockIdx.y * kUnitsPerBlock + threadIdx.x;
  if (row < rows && unit < units) body(row, unit);
}

template <class Body>
void for_each(int64_t rows, int units, cudaStream_t stream, const Body& body) {
  const dim3 blocks((rows - 1) / kRowsPerBlock + 1, (units - 1) / kUnitsPerBlock + 1);
  for_each_kernel<<<blocks, dim3(kUnitsPerBlock, kRowsPerBlock), 0, stream>>>(body, rows, units);
  cuda::check_launch("launching a cell kernel");
}

}  // namespace benchrnn::native
