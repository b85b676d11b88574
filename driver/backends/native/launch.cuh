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

constexpr int kUnitsPerBlock = 128;

// A body that is hot can prepare() a channel once, and fetch() a row's inputs apart from using
// them, so that several rows' loads are in flight together.
template <class Body>
__device__ void run_rows(const Body& body, int row, int end, int unit) {
  if constexpr (requires { body.prepare(unit); }) {
    constexpr int kTogether = 4;
    const auto step = body.prepare(unit);
#pragma unroll 1
    for (; row < end; row += kTogether) {
      decltype(body.fetch(step, row, unit)) inputs[kTogether];
#pragma unroll
      for (int at = 0; at < kTogether; ++at)
        inputs[at] = body.fetch(step, min(row + at, end - 1), unit);
#pragma unroll
      for (int at = 0; at < kTogether; ++at) {
        if (row + at < end) body(step, inputs[at], row + at, unit);
      }
    }
  } else {
#pragma unroll 1
    for (; row < end; ++row) body(row, unit);
  }
}

template <class Body>
__global__ void __launch_bounds__(kUnitsPerBlock, 5)
    for_each_kernel(const __grid_constant__ Body body, int rows, int units, int thread_rows) {
  const int unit = blockIdx.y * kUnitsPerBlock + threadIdx.x;
  const int first = blockIdx.x * thread_rows;
  if (unit < units) run_rows(body, first, min(first + thread_rows, rows), unit);
}

template <class Body>
void for_each(int rows, int units, cudaStream_t stream, const Body& body) {
  constexpr int kEnoughBlocks = 640;  // to fill a large GPU
  const int across = (units - 1) / kUnitsPerBlock + 1;
  const int thread_rows = (rows - 1) / std::max(1, kEnoughBlocks / across) + 1;
  const dim3 blocks((rows - 1) / thread_rows + 1, across);
  for_each_kernel<<<blocks, kUnitsPerBlock, 0, stream>>>(body, rows, units, thread_rows);

  cuda::check_launch("launching a cell kernel");
}

}  // namespace benchrnn::native
