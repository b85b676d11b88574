#include <type_traits>

#include "native/launch.cuh"
#include "native/quantization.cuh"
#include "native/steps.cuh"
#include "native/stepwise.hpp"

namespace benchrnn::native {
namespace {

struct Begin {
  Sweep sweep;
  View cell;
  __device__ void operator()(int row, int unit) const {
    const int time = sweep.time_of(0);
    if (unit < sweep.state_channels) {
      write(sweep.previous_state, time, row, unit,
            read_held(sweep.quantization, sweep.src_iter, row, unit));
    }
    if (unit < sweep.hidden_channels) {
      const float c = read(sweep.src_iter_c, 0, row, unit);
      write(cell, 0, row, unit, c);
      write(sweep.previous_cell, time, row, unit, c);
    }
  }
};

struct End {
  Sweep sweep;
  View cell;
  __device__ void operator()(int row, int unit) const {
    const int time = sweep.time_of(sweep.steps - 1);
    if (unit < sweep.output_channels) {
      write_held(sweep.quantization, sweep.dst_iter, 0, row, unit,
                 read(sweep.next_state, time, row, unit));
    }
    if (unit < sweep.hidden_channels) {
      write(sweep.dst_iter_c, 0, row, unit, read(cell, 0, row, unit));
    }
  }
};

template <class Cell>
__device__ void dequantize(const Sweep& sweep, int unit, ForwardOperands& in) {
  const Quantization& quantization = sweep.quantization;
#pragma unroll
  for (int gate = 0; gate < Cell::kGates; ++gate) {
    const int column = gate * sweep.hidden_channels + unit;
    in.layer[gate] = real_product(quantization, quantization.weight_scales, column, in.layer[gate]);
    in.iter[gate] = real_product(quantization, quantization.weight_scales, column, in.iter[gate]);
  }
}

// `known_gates` of the recurrent products exist so far.
template <class Cell, class T>
__device__ ForwardOperands gather(const ForwardStep<Cell, T>& step, const Sweep& sweep,
                                  const View& products, Place place, int unit, int known_gates,
                                  bool active) {
  float iter[Cell::kGates] = {};
#pragma unroll
  for (int gate = 0; gate < known_gates; ++gate) {
    iter[gate] = element<T>(products, place, gate * sweep.hidden_channels + unit);
  }
  State previous{};

  if (Cell::kIsGru || (!active && !sweep.weights_projection)) {
    previous.h = real_of(sweep.quantization, element<T>(sweep.previous_state, place, unit));
  }
  ForwardOperands in = step.operands(step.fetch(place), iter, previous);
  if (std::is_same_v<T, float> && sweep.quantization.enabled) dequantize<Cell>(sweep, unit, in);
  return in;
}

template <class T>
struct ApplyReset {
  Sweep sweep;
  View products;
  int time;
  __device__ void operator()(int row, int unit) const {
    const Place place{time, row};
    const ForwardStep<VanillaGru, T> step(sweep, unit);
    const ForwardOperands in = gather(step, sweep, products, place, unit, 2, true);
    const float r = VanillaGru::reset_gate(step.channel, in);
    element<T>(sweep.inner, place, unit) = hold(sweep.quantization, r * in.previous.h);
  }
};

template <class Cell, class T>
struct Advance {
  Sweep sweep;
  View products;
  View cell;
  int time;
  __device__ void operator()(int row, int unit) const {
    const ForwardStep<Cell, T> step(sweep, unit);
    const Place place{time, row};
    const bool active = time < length_of(sweep, row);
    ForwardOperands in = gather(step, sweep, products, place, unit, Cell::kGates, active);
    if (Cell::kHasCell) in.previous.c = element<float>(cell, place, unit);
    const auto out = step.compute(in, active);
    step.keep_for_backward(place, out);
    if (Cell::kHasCell) element<float>(cell, place, unit) = out.carried.c;
    const float h = hold(sweep.quantization, out.carried.h);
    if (Cell::kHasCell && sweep.weights_projection) {
      element<T>(sweep.inner, place, unit) = h;
    } else {
      step.states.store(place, h, active);
    }
  }
};

template <class T>
struct StoreProjected {
  Sweep sweep;
  View products;
  int time;
  __device__ void operator()(int row, int unit) const {
    const Quantization& quantization = sweep.quantization;
    const Place place{time, row};
    const bool active = time < length_of(sweep, row);
    const float product = real_product(quantization, quantization.projection_scales, unit,
                                       element<T>(products, place, unit));
    const float h = active ? hold(quantization, product)
                           : static_cast<float>(element<T>(sweep.previous_state, place, unit));
    StateWriter<T>(sweep, unit).store(place, h, active);
  }
};

template <class Cell, class T>
void step_forward(const Sweep& sweep, int time, const StepBuffers& buffers, Gemm& gemm,
                  cudaStream_t stream) {
  const View& products = buffers.gate_sized;
  const int hidden = sweep.hidden_channels;
  const auto multiply_gates = [&](const View& operand, int first, int count) {
    gemm.multiply(products.channels(first * hidden, count * hidden), operand.slice(0, time, 1),
                  sweep.weights_iter.channels(first * hidden, count * hidden));
  };
  if constexpr (std::is_same_v<Cell, VanillaGru>) {
    multiply_gates(sweep.previous_state, 0, 2);
    for_each(sweep.batch, hidden, stream, ApplyReset<T>{sweep, products, time});
    multiply_gates(sweep.inner, 2, 1);
  } else {
    multiply_gates(sweep.previous_state, 0, Cell::kGates);
  }
  for_each(sweep.batch, hidden, stream, Advance<Cell, T>{sweep, products, buffers.cell, time});
  if (!sweep.weights_projection) return;
  gemm.multiply(products.channels(0, sweep.output_channels), sweep.inner.slice(0, time, 1),
                sweep.weights_projection);
  for_each(sweep.batch, sweep.output_channels, stream, StoreProjected<T>{sweep, products, time});
}

}  // namespace

void forward_stepwise(const Sweep& sweep, const StepBuffers& buffers, Gemm& gemm,
                      cudaStream_t stream) {
  for_each(sweep.batch, std::max(sweep.state_channels, sweep.hidden_channels), stream,
           Begin{sweep, buffers.cell});
  with_cell(sweep.cell, [&]<class Cell>(Cell) {
    with_type(sweep.gates.type, [&]<class T>(T) {
      for (int step = 0; step < sweep.steps; ++step) {
        step_forward<Cell, T>(sweep, sweep.time_of(step), buffers, gemm, stream);
      }
    });
  });
  for_each(sweep.batch, std::max(sweep.output_channels, sweep.hidden_channels), stream,
           End{sweep, buffers.cell});
}

}  // namespace benchrnn::native
