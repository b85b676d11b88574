// The general recurrence: for each step, a cuBLASLt product and a kernel for the cells.
#pragma once

#include "native/gemm.hpp"
#include "native/sweep.hpp"

namespace benchrnn::native {

// Each holds one step: its time stride is 0.
struct StepBuffers {
  View gate_sized;            // storage type. Forward's products; an LBR cell's operand in backward
  View cell;                  // f32: the cell state in forward, and its gradient in backward
  View diff_state;            // f32, carried from step to step
  View diff_through_weights;  // f32, the recurrent product of backward
  View diff_inner;            // f32
};

void forward_stepwise(const Sweep& sweep, const StepBuffers& buffers, Gemm& gemm,
                      cudaStream_t stream);
void backward_stepwise(const Sweep& sweep, const StepBuffers& buffers, Gemm& gemm,
                       cudaStream_t stream);

}  // namespace benchrnn::native
