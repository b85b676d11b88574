#include "native/single_step.hpp"

#include "native/launch.cuh"
#include "native/steps.cuh"

namespace benchrnn::native {
namespace {

constexpr int kWarps = 4;

// A lane's share of a row's products with one unit's columns.
template <class T, int kGates>
__device__ void multiply(const View& operand, const View& weights, int units, int row, int unit,
                         float* sums) {
#pragma unroll 4
  for (int term = threadIdx.x; term < weights.dims[1]; term += 32) {
    const float value = read(operand, 0, row, term);
#pragma unroll
    for (int gate = 0; gate < kGates; ++gate) {
      const T* weight = reinterpret_cast<const T*>(weights.data) +
                        cuda::offset_of(weights, 0, term, gate * units + unit);
      sums[gate] += value * static_cast<float>(*weight);
    }
  }
}

// A warp takes one unit of one row.
template <class Cell, class T>
__global__ void single_step_kernel(const __grid_constant__ Sweep sweep) {
  const int unit = blockIdx.x * kWarps + threadIdx.y, row = blockIdx.y;
  if (unit >= sweep.hidden_channels) return;
  const ForwardStep<Cell, T, WideAddressing<1>> step(sweep, unit);
  ForwardOperands in{.attention = read(sweep.attention, 0, row, 0),
                     .previous = initial_state(sweep, true, row, unit)};
  multiply<T, Cell::kGates>(sweep.input, sweep.weights_layer, sweep.hidden_channels, row, unit,
                            in.layer);
  multiply<T, Cell::kGates>(sweep.src_iter, sweep.weights_iter, sweep.hidden_channels, row, unit,
                            in.iter);
#pragma unroll
  for (int gate = 0; gate < Cell::kGates; ++gate) {
    for (int distance = 16; distance > 0; distance /= 2) {
      in.layer[gate] += __shfl_xor_sync(~0U, in.layer[gate], distance);
      in.iter[gate] += __shfl_xor_sync(~0U, in.iter[gate], distance);
    }
  }
  if (threadIdx.x != 0) return;
  const auto outputs = step.compute(in, 0, true);
  if (sweep.keeps_gates) keep_initial_state(sweep, row, unit, in.previous);
  step.store({0, row}, &outputs);
  write_final_state(sweep, true, row, unit, outputs.carried);
}

}  // namespace

void forward_single_step(const Sweep& sweep, cudaStream_t stream) {
  const dim3 blocks((sweep.hidden_channels - 1) / kWarps + 1, sweep.batch);
  with_cell(sweep.cell, [&]<class Cell>(Cell) {
    with_type(sweep.gates.type, [&]<class T>(T) {
      if constexpr (!std::is_same_v<Cell, VanillaGru>)
        single_step_kernel<Cell, T><<<blocks, dim3(32, kWarps), 0, stream>>>(sweep);
    });
  });
  cuda::check_launch("launching a single step");
}

}  // namespace benchrnn::native
