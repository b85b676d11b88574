#include <type_traits>

#include "native/for_each.cuh"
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
            read_centered(sweep.quantization, sweep.src_iter, row, unit));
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
      write_centered(sweep.quantization, sweep.dst_iter, 0, row, unit,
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
template <class Cell, class T, class Addressing, int kKnown>
struct CellReader {
  static constexpr int kWidth = Addressing::kWidth;
  using Step = ForwardStep<Cell, T, Addressing>;
  using Stored = Pack<T, kWidth>;
  using Floats = Pack<float, kWidth>;

  struct Inputs {
    typename Step::Inputs step;
    Stored products[kKnown];
    Stored previous_state;
    Floats cell;
  };

  __device__ Step prepare(int unit) const { return {sweep, unit}; }

  __device__ Inputs fetch(const Step& step, int row, int unit) const {
    const Place place{time, row};
    const bool needs_state = Cell::kIsGru || (sweep.lengths && !sweep.weights_projection);
    Inputs inputs{.step = step.fetch(place),
                  .previous_state = needs_state
                                        ? pack_at<T, kWidth>(sweep.previous_state, place, unit)
                                        : Stored{},
                  .cell = Cell::kHasCell ? pack_at<float, kWidth>(cell, {0, row}, unit) : Floats{}};
#pragma unroll
    for (int gate = 0; gate < kKnown; ++gate)
      inputs.products[gate] =
          pack_at<T, kWidth>(products, {0, row}, gate * sweep.hidden_channels + unit);
    return inputs;
  }

  __device__ ForwardOperands operands(const Inputs& inputs, int unit, int lane) const {
    float iter[Cell::kGates] = {};
#pragma unroll
    for (int gate = 0; gate < kKnown; ++gate) iter[gate] = inputs.products[gate][lane];
    ForwardOperands in =
        Step::operands(inputs.step, lane, iter, {inputs.previous_state[lane], inputs.cell[lane]});
    if (is_quantized()) dequantize<Cell>(sweep, unit + lane, in);
    return in;
  }

  __device__ bool is_quantized() const {
    return std::is_same_v<T, float> && kWidth == 1 && sweep.quantization.enabled;
  }
  __device__ float stored(float h) const {
    return is_quantized() ? centered_of(sweep.quantization, h) : h;
  }

  Sweep sweep;
  View products, cell;
  int time;
};

template <class T, class Addressing>
struct ApplyReset : CellReader<VanillaGru, T, Addressing, 2> {
  __device__ void operator()(const auto& step, const auto& inputs, int row, int unit) const {
    auto& inner = pack_at<T, Addressing::kWidth>(this->sweep.inner, {this->time, row}, unit);
    inner = inner.of([&](int lane) {
      const ForwardOperands in = this->operands(inputs, unit, lane);
      return this->stored(VanillaGru::reset_gate(step.channel(lane), in) * in.previous.h);
    });
  }
};

template <class Cell, class T, class Addressing>
struct ForwardCell : CellReader<Cell, T, Addressing, Cell::kGates> {
  __device__ void operator()(const auto& step, const auto& inputs, int row, int unit) const {
    constexpr int kWidth = Addressing::kWidth;
    const Place place{this->time, row};
    const bool active = place.time < inputs.step.length;
    typename ForwardStep<Cell, T, Addressing>::Outputs lanes[kWidth];
#pragma unroll
    for (int lane = 0; lane < kWidth; ++lane)
      lanes[lane] = step.compute(this->operands(inputs, unit, lane), lane, active);
    step.keep_for_backward(place, lanes);
    if (Cell::kHasCell) {
      pack_at<float, kWidth>(this->cell, {0, row}, unit) =
          Pack<float, kWidth>::of([&](int lane) { return lanes[lane].carried.c; });
    }
    const auto state = [&](int lane) { return this->stored(lanes[lane].carried.h); };
    if (Cell::kHasCell && this->sweep.weights_projection) {
      pack_at<T, kWidth>(this->sweep.inner, place, unit) = Pack<T, kWidth>::of(state);
    } else {
      step.states.store(place, state, active);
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
    const float h = active ? centered_of(quantization, product)
                           : static_cast<float>(element<T>(sweep.previous_state, place, unit));
    StateWriter<T, WideAddressing<1>>(sweep, unit).store(place, [&](int) { return h; }, active);
  }
};

template <class Cell, class T, class Addressing>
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
    for_each(sweep.batch, hidden, stream, ApplyReset<T, Addressing>{{sweep, products, {}, time}});
    multiply_gates(sweep.inner, 2, 1);
  } else {
    multiply_gates(sweep.previous_state, 0, Cell::kGates);
  }
  for_each(sweep.batch, hidden, stream,
           ForwardCell<Cell, T, Addressing>{{sweep, products, buffers.cell, time}});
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
  with_variant(sweep, [&]<class Cell, class T, class Addressing>(Cell, T, Addressing) {
    for (int step = 0; step < sweep.steps; ++step)
      step_forward<Cell, T, Addressing>(sweep, sweep.time_of(step), buffers, gemm, stream);
  });
  for_each(sweep.batch, std::max(sweep.output_channels, sweep.hidden_channels), stream,
           End{sweep, buffers.cell});
}

}  // namespace benchrnn::native
