// Runs a function once for each row and channel.
#pragma once

#include <algorithm>

#include "native/launch.cuh"
#include "native/track.cuh"

namespace benchrnn::native {

// Whether that many neighbouring channels of a sequence can move in one access.
inline bool is_aligned(const View& view, int width) {
  return !view ||
         (reinterpret_cast<uint64_t>(view.data) % (width * element_bytes(view.type)) == 0 &&
          view.strides[0] % width == 0 && view.strides[1] % width == 0);
}

// Calls `function` with the addressing of four channels to a thread, if the sweep allows that. Its
// own buffers always do.
template <class Function>
void with_addressing(const Sweep& sweep, const Function& function) {
  constexpr int kWidth = 4;
  const bool is_plain = !sweep.activations.linear && !sweep.quantization.enabled;
  if (is_plain && sweep.hidden_channels % kWidth == 0 && is_aligned(sweep.output, kWidth) &&
      is_aligned(sweep.diff_output, kWidth)) {
    return function(WideAddressing<kWidth>{});
  }
  function(WideAddressing<1>{});
}

template <class Function>
void with_variant(const Sweep& sweep, const Function& function) {
  with_cell(sweep.cell, [&](auto cell) {
    with_type(sweep.gates.type, [&](auto stored) {
      with_addressing(sweep, [&](auto addressing) { function(cell, stored, addressing); });
    });
  });
}

constexpr int kCellThreads = 128;
constexpr int kResidentBlocks = 5;

template <class Body>
constexpr int kWidthOf = 1;
template <class Body>
  requires requires { Body::Step::kWidth; }
constexpr int kWidthOf<Body> = Body::Step::kWidth;

// From Hopper on, a cell kernel starts while the kernel before it ends. Until this returns, it may
// read only the problem's inputs.
__device__ inline void await_earlier_kernel() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
#endif
}

// A body whose speed matters can prepare() its channels once, and fetch() a row's inputs apart from
// using them, so that several loads are in flight together.
template <class Body>
__device__ void run_rows(const Body& body, int row, int end, int unit) {
  if constexpr (requires { body.prepare(unit); }) {
    constexpr int kTogether = 4 / kWidthOf<Body>;
    const auto step = body.prepare(unit);
    await_earlier_kernel();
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
    await_earlier_kernel();
#pragma unroll 1
    for (; row < end; ++row) body(row, unit);
  }
}

template <class Body>
__global__ void __launch_bounds__(kCellThreads, kResidentBlocks)
    for_each_kernel(const __grid_constant__ Body body, int rows, unsigned across, int thread_rows) {
  const unsigned thread = blockIdx.x * kCellThreads + threadIdx.x;
  const int64_t first = int64_t{thread / across} * thread_rows;
  if (first >= rows) return;
  run_rows(body, first, min(first + thread_rows, int64_t{rows}), thread % across * kWidthOf<Body>);
}

template <class Body>
void for_each(int rows, int units, cudaStream_t stream, const Body& body) {
  constexpr int kEnoughThreads = 128 * kResidentBlocks * kCellThreads;  // to fill a large GPU
  const int across = units / kWidthOf<Body>;
  const int thread_rows = (rows - 1) / std::max(1, kEnoughThreads / across) + 1;
  const int threads = ((rows - 1) / thread_rows + 1) * across;
  launch_kernel("launching a cell kernel", for_each_kernel<Body>,
                {.blocks = dim3((threads - 1) / kCellThreads + 1),
                 .threads = kCellThreads,
                 .starts_early = body.sweep.launches_early},
                stream, body, rows, across, thread_rows);
}

}  // namespace benchrnn::native
