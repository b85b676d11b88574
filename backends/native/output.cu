#include "native/output.hpp"

#include "native/for_each.cuh"
#include "native/quantization.cuh"
#include "native/steps.cuh"

namespace benchrnn::native {
namespace {

struct WriteOutput {
  View output;
  Sweep sweep;
  View other_states;

  __device__ void operator()(int line, int unit) const {
    const Quantization& quantization = sweep.quantization;
    const int time = line / sweep.batch;
    const int row = line % sweep.batch;

    const auto centered_in = [&](const View& states) {
      return read(states, time, row, unit) - (is_integer(states) ? quantization.shift : 0);
    };
    float centered = centered_in(sweep.next_state) + centered_in(other_states);
    if (time >= length_of(sweep, row)) centered = 0;
    if (quantization.enabled && other_states) {
      // An 8-bit sum is sat(q1 + q2), which holds the shift twice.
      const float q = cuda::saturate(centered + 2 * quantization.shift, quantization.type);
      centered = q - (is_integer(output) ? 1 : 2) * quantization.shift;
    }
    write_centered(quantization, output, time, row, unit, centered);
  }
};

}  // namespace

void write_output(const View& output, const Sweep& sweep, const View& other_states,
                  cudaStream_t stream) {
  for_each(sweep.steps * sweep.batch, sweep.output_channels, stream,
           WriteOutput{output, sweep, other_states});
}

}  // namespace benchrnn::native
