#include "native/single_step.hpp"

#include <algorithm>

#include "native/for_each.cuh"
#include "native/steps.cuh"

namespace benchrnn::native {
namespace {

constexpr int kWarps = 4;

// A lane's share of a row's products with one unit's columns.
template <class T, int kGates>
__device__ void multiply(const View& operand, const View& weights, int units, int row, int unit,
                         float* sums) {
#pragma unroll 4
  for (int term = threadIdx.x % 32; term < weights.dims[1]; term += 32) {
    const float value = read(operand, 0, row, term);
#pragma unroll
    for (int gate = 0; gate < kGates; ++gate) {
      const T* weight = reinterpret_cast<const T*>(weights.data) +
                        cuda::offset_of(weights, 0, term, gate * units + unit);
      sums[gate] += value * static_cast<float>(*weight);
    }
  }
}

// Whether multiply_pieces() takes them.
bool has_whole_pieces(const View& operand, const View& weights) {
  const auto is_whole = [&](uint64_t count) {
    return count * element_bytes(weights.type) % 16 == 0;
  };
  const auto is_aligned = [&](const View& view, int line_axis) {
    return view.type == weights.type && view.strides[3 - line_axis] == 1 &&
           is_whole(view.strides[line_axis]) && reinterpret_cast<uint64_t>(view.data) % 16 == 0;
  };
  return is_whole(weights.dims[1]) && is_aligned(weights, 2) &&
         (!operand || is_aligned(operand, 1));
}

// Both products, 16 bytes at a time, with their loads in flight together.
template <class T, int kGates>
__device__ void multiply_pieces(const Sweep& sweep, int row, int unit, ForwardOperands& in) {
  constexpr int kCount = 16 / sizeof(T);
  using Piece = Pack<T, kCount>;
  const int inputs = sweep.weights_layer.dims[1],
            states = sweep.src_iter ? sweep.state_channels : 0;
#pragma unroll 2
  for (int term = threadIdx.x % 32 * kCount; term < max(inputs, states); term += 32 * kCount) {
    Piece operands[2] = {}, columns[2][kGates] = {};
#pragma unroll
    for (int side = 0; side < 2; ++side) {
      if (term >= (side == 0 ? inputs : states)) continue;
      const View& weights = side == 0 ? sweep.weights_layer : sweep.weights_iter;
      operands[side] = pack_at<T, kCount>(side == 0 ? sweep.input : sweep.src_iter, {0, row}, term);
#pragma unroll
      for (int gate = 0; gate < kGates; ++gate) {
        const int64_t first = (gate * sweep.hidden_channels + unit) * weights.strides[2] + term;
        columns[side][gate] = *reinterpret_cast<const Piece*>(weights.data + first * sizeof(T));
      }
    }
#pragma unroll
    for (int index = 0; index < kCount * kGates; ++index) {
      const int at = index / kGates, gate = index % kGates;
      in.layer[gate] += operands[0][at] * columns[0][gate][at];
      in.iter[gate] += operands[1][at] * columns[1][gate][at];
    }
  }
}

// A warp takes one unit of one row. Neighbouring warps share their weights in the L1 cache.
template <class Cell, class T>
__global__ void single_step_kernel(const __grid_constant__ Sweep sweep, bool in_pieces) {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();  // the next layer may start, and wait
#endif
  const int warp = blockIdx.x * kWarps + threadIdx.x / 32;
  const int unit = warp / sweep.batch, row = warp % sweep.batch;
  if (unit >= sweep.hidden_channels) return;
  const ForwardStep<Cell, T, WideAddressing<1>> step(sweep, unit);
  ForwardOperands in{.attention = read(sweep.attention, 0, row, 0),
                     .previous = initial_state(sweep, true, row, unit)};
  await_earlier_kernel();
  if (in_pieces) {
    multiply_pieces<T, Cell::kGates>(sweep, row, unit, in);
  } else {
    multiply<T, Cell::kGates>(sweep.input, sweep.weights_layer, sweep.hidden_channels, row, unit,
                              in.layer);
    multiply<T, Cell::kGates>(sweep.src_iter, sweep.weights_iter, sweep.hidden_channels, row, unit,
                              in.iter);
  }
#pragma unroll
  for (int gate = 0; gate < Cell::kGates; ++gate) {
    for (int distance = 16; distance > 0; distance /= 2) {
      in.layer[gate] += __shfl_xor_sync(~0U, in.layer[gate], distance);
      in.iter[gate] += __shfl_xor_sync(~0U, in.iter[gate], distance);
    }
  }
  if (threadIdx.x % 32 != 0) return;
  const auto outputs = step.compute(in, 0, true);
  if (sweep.keeps_gates) keep_initial_state(sweep, row, unit, in.previous);
  step.store({0, row}, &outputs);
  write_final_state(sweep, true, row, unit, outputs.carried);
}

constexpr int kBlockLines = 4, kLineThreads = 64;

// Fills `diff_sums` by row, gate and unit. A fifth gate has the part of the state's gradient that
// does not flow through the weights.
template <class Cell, class T>
__device__ void backward_all_cells(const Sweep& sweep, float* diff_sums) {
  const int units = sweep.hidden_channels;
  for (int cell = threadIdx.x; cell < sweep.batch * units; cell += blockDim.x) {
    const int row = cell / units, unit = cell % units;
    const BackwardStep<Cell, T, WideAddressing<1>> step(sweep, unit);
    const float product = 0;
    const auto out = step.compute(
        step.operands(step.fetch({0, row}), 0, &product, initial_state(sweep, false, row, unit)), 0,
        true);
#pragma unroll
    for (int slot = 0; slot < 5; ++slot)
      diff_sums[(row * 5 + slot) * units + unit] =
          slot < 4 ? out.diff_sums[slot % 4] : out.carried.h;
    if (blockIdx.x + blockIdx.y == 0) write(sweep.diff_src_iter_c, 0, row, unit, out.carried.c);
  }
  __syncthreads();
}

__device__ void sum_bias(const Sweep& sweep, const StepGradients& gradients,
                         const float* diff_sums) {
  const View& bias = gradients.bias;
  const int units = sweep.hidden_channels;
  for (int column = threadIdx.x; column < bias.dims[1] * units; column += blockDim.x) {
    float sum = 0;
    for (int row = 0; row < sweep.batch; ++row) sum += diff_sums[row * 5 * units + column];
    if (gradients.adds) sum += read(bias, 0, column / units, column % units);
    write(bias, 0, column / units, column % units, sum);
  }
}

// A block takes some lines of the input weights or of the recurrent ones, or else the bias.
template <class Cell, class T>
__global__ void single_step_backward_kernel(const __grid_constant__ Sweep sweep,
                                            const __grid_constant__ StepGradients gradients) {
  constexpr int kTogether = 8;  // columns whose loads are in flight at once
  extern __shared__ float diff_sums[];
  __shared__ float partials[kMostSingleStepRows][kBlockLines * kLineThreads / 32][kBlockLines];
  const bool is_iter = blockIdx.y == 1;
  const View& weights = is_iter ? sweep.weights_iter : sweep.weights_layer;
  const View& diff_weights = is_iter ? gradients.weights_iter : gradients.weights_layer;
  const int units = sweep.hidden_channels, lines = weights.dims[1];
  const int line = blockIdx.x * kBlockLines + threadIdx.x % kBlockLines;
  const bool takes_bias = is_iter && blockIdx.x == gridDim.x - 1;
  if (!takes_bias && blockIdx.x * kBlockLines >= lines) return;
  float operands[kMostSingleStepRows], sums[kMostSingleStepRows] = {};
#pragma unroll
  for (int row = 0; row < kMostSingleStepRows; ++row) {
    const View& operand = is_iter ? sweep.previous_state : sweep.input;
    operands[row] =
        row < sweep.batch && line < lines ? float{element<T>(operand, {0, row}, line)} : 0;
  }
  backward_all_cells<Cell, T>(sweep, diff_sums);
  if (takes_bias) return sum_bias(sweep, gradients, diff_sums);
  const int columns = line < lines ? Cell::kGates * units : 0;
  const auto gradient_at = [&](int column) -> float& {
    return reinterpret_cast<float*>(
        diff_weights.data)[cuda::offset_of(diff_weights, 0, line, column)];
  };
  for (int first = threadIdx.x / kBlockLines; first < columns; first += kTogether * kLineThreads) {
    T own_weights[kTogether];
    float earlier[kTogether];
#pragma unroll
    for (int at = 0; at < kTogether; ++at) {
      const int column = min(first + at * kLineThreads, columns - 1);
      own_weights[at] =
          reinterpret_cast<const T*>(weights.data)[cuda::offset_of(weights, 0, line, column)];
      earlier[at] = gradients.adds && first + at * kLineThreads < columns ? gradient_at(column) : 0;
    }
#pragma unroll
    for (int at = 0; at < kTogether; ++at) {
      const int column = first + at * kLineThreads;
      if (column >= columns) break;
      const int skipped = is_iter && column >= 2 * units ? (Cell::iter_slot(2) - 2) * units : 0;
      float gradient = 0;
#pragma unroll
      for (int row = 0; row < kMostSingleStepRows && row < sweep.batch; ++row) {
        const float diff_sum = diff_sums[row * 5 * units + column + skipped];
        gradient += operands[row] * diff_sum;
        sums[row] += static_cast<float>(own_weights[at]) * diff_sum;
      }
      gradient_at(column) = earlier[at] + gradient;
    }
  }
#pragma unroll
  for (int row = 0; row < kMostSingleStepRows && row < sweep.batch; ++row) {
    for (int distance = 16; distance >= kBlockLines; distance /= 2)
      sums[row] += __shfl_xor_sync(~0U, sums[row], distance);
    if (threadIdx.x % 32 < kBlockLines)
      partials[row][threadIdx.x / 32][threadIdx.x % 32] = sums[row];
  }
  __syncthreads();
  const int row = threadIdx.x / kBlockLines;
  if (row >= sweep.batch || line >= lines) return;
  float sum = is_iter ? diff_sums[(row * 5 + 4) * units + line] : 0;
  for (const auto& of_warp : partials[row]) sum += of_warp[threadIdx.x % kBlockLines];
  write(is_iter ? sweep.diff_src_iter : gradients.input, 0, row, line, sum);
}

}  // namespace

void backward_single_step(const Sweep& sweep, const StepGradients& gradients, cudaStream_t stream) {
  const auto blocks_for = [](int64_t lines) { return (lines - 1) / kBlockLines + 1; };
  const dim3 blocks(std::max(blocks_for(sweep.input.dims[2]), blocks_for(sweep.state_channels) + 1),
                    2);
  const size_t shared_bytes = sizeof(float) * 5 * sweep.batch * sweep.hidden_channels;
  with_cell(sweep.cell, [&]<class Cell>(Cell) {
    with_type(sweep.weights_iter.type, [&]<class T>(T) {
      if constexpr (!std::is_same_v<Cell, VanillaGru>) {
        single_step_backward_kernel<Cell, T>
            <<<blocks, kBlockLines * kLineThreads, shared_bytes, stream>>>(sweep, gradients);
      }
    });
  });
  cuda::check_launch("launching a single step's backward");
}

void forward_single_step(const Sweep& sweep, cudaStream_t stream) {
  const int blocks = (sweep.batch * sweep.hidden_channels - 1) / kWarps + 1;
  const bool in_pieces = has_whole_pieces(sweep.input, sweep.weights_layer) &&
                         has_whole_pieces(sweep.src_iter, sweep.weights_iter);
  with_cell(sweep.cell, [&]<class Cell>(Cell) {
    with_type(sweep.weights_iter.type, [&]<class T>(T) {
      if constexpr (!std::is_same_v<Cell, VanillaGru>)
        launch_kernel(
            "launching a single step", single_step_kernel<Cell, T>,
            {.blocks = dim3(blocks), .threads = 32 * kWarps, .starts_early = sweep.launches_early},
            stream, sweep, in_pieces);
    });
  });
}

}  // namespace benchrnn::native
