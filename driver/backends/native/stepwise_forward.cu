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
  in.previous.h = real_of(quantization, in.previous.h);
#pragma unroll
  for (int gate = 0; gate < Cell::kGates; ++gate) {
    const int column = gate * sweep.hidden_channels + unit;
    in.layer[gate] = real_product(quantization, quantization.weight_scales, column, in.layer[gate]);
    in.iter[gate] = real_product(quantization, quantization.weight_scales, column, in.iter[gate]);
  }
}

// What a cell reads, when kKnown of its recurrent products exist.
template <class Cell, class T, int kKnown>
struct CellReader {
  using Step = ForwardStep<Cell, T>;

  struct Inputs {
    typename Step::Inputs step;
    T products[kKnown];
    T previous_state;
    float cell;
  };

  __device__ Step prepare(int unit) const { return {sweep, unit}; }

  __device__ Inputs fetch(const Step& step, int row, int unit) const {
    const Place place{time, row};
    const bool needs_state = Cell::kIsGru || (sweep.lengths && !sweep.weights_projection);
    Inputs inputs{
        .step = step.fetch(place),
        .previous_state = needs_state ? element<T>(sweep.previous_state, place, unit) : T{},
        .cell = Cell::kHasCell ? element<float>(cell, {0, row}, unit) : 0};
    const T* product = &element<T>(products, {0, row}, unit);
#pragma unroll
    for (int gate = 0; gate < kKnown; ++gate, product += sweep.hidden_channels)
      inputs.products[gate] = *product;
    return inputs;
  }

  __device__ ForwardOperands operands(const Inputs& inputs, int unit) const {
    float iter[Cell::kGates] = {};
#pragma unroll
    for (int gate = 0; gate < kKnown; ++gate) iter[gate] = inputs.products[gate];
    ForwardOperands in = Step::operands(inputs.step, iter, {inputs.previous_state, inputs.cell});
    if (is_quantized()) dequantize<Cell>(sweep, unit, in);
    return in;
  }

  __device__ bool is_quantized() const {
    return std::is_same_v<T, float> && sweep.quantization.enabled;
  }
  __device__ float held(float h) const { return is_quantized() ? hold(sweep.quantization, h) : h; }

  Sweep sweep;
  View products, cell;
  int time;
};

template <class T>
struct ApplyReset : CellReader<VanillaGru, T, 2> {
  __device__ void operator()(const auto& step, const auto& inputs, int row, int unit) const {
    const ForwardOperands in = this->operands(inputs, unit);
    const float r = VanillaGru::reset_gate(step.channel, in);
    element<T>(this->sweep.inner, {this->time, row}, unit) = this->held(r * in.previous.h);
  }
};

template <class Cell, class T>
struct Advance : CellReader<Cell, T, Cell::kGates> {
  __device__ void operator()(const auto& step, const auto& inputs, int row, int unit) const {
    const Place place{this->time, row};
    const bool active = place.time < inputs.step.length;
    const auto out = step.compute(this->operands(inputs, unit), active);
    step.keep_for_backward(place, out);
    if (Cell::kHasCell) element<float>(this->cell, {0, row}, unit) = out.carried.c;
    if (Cell::kHasCell && this->sweep.weights_projection) {
      element<T>(this->sweep.inner, place, unit) = this->held(out.carried.h);
    } else {
      step.states.store(place, this->held(out.carried.h), active);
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
    for_each(sweep.batch, hidden, stream, ApplyReset<T>{{sweep, products, {}, time}});
    multiply_gates(sweep.inner, 2, 1);
  } else {
    multiply_gates(sweep.previous_state, 0, Cell::kGates);
  }
  for_each(sweep.batch, hidden, stream, Advance<Cell, T>{{sweep, products, buffers.cell, time}});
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
