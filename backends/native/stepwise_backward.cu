#include <type_traits>

#include "native/for_each.cuh"
#include "native/steps.cuh"
#include "native/stepwise.hpp"

namespace benchrnn::native {
namespace {

struct Begin {
  Sweep sweep;
  StepBuffers buffers;
  __device__ void operator()(int row, int unit) const {
    const Place place{0, row};
    element<float>(buffers.diff_state, place, unit) = 0;
    element<float>(buffers.diff_through_weights, place, unit) =
        unit < sweep.output_channels ? read(sweep.diff_dst_iter, 0, row, unit) : 0;
    element<float>(buffers.cell, place, unit) =
        unit < sweep.hidden_channels ? read(sweep.diff_dst_iter_c, 0, row, unit) : 0;
  }
};

struct End {
  Sweep sweep;
  StepBuffers buffers;
  __device__ void operator()(int row, int unit) const {
    const Place place{0, row};
    if (unit < sweep.state_channels) {
      write(sweep.diff_src_iter, 0, row, unit,
            element<float>(buffers.diff_state, place, unit) +
                element<float>(buffers.diff_through_weights, place, unit));
    }
    if (unit < sweep.hidden_channels) {
      write(sweep.diff_src_iter_c, 0, row, unit, element<float>(buffers.cell, place, unit));
    }
  }
};

template <class T>
struct GatherProjected {
  Sweep sweep;
  StepBuffers buffers;
  int time;
  __device__ void operator()(int row, int unit) const {
    const Place place{time, row};
    const bool active = time < length_of(sweep, row);
    float& carried = element<float>(buffers.diff_state, place, unit);
    const float passing = carried + element<float>(buffers.diff_through_weights, place, unit);
    element<T>(sweep.diff_projected, place, unit) =
        active ? passing + element<float>(sweep.diff_output, place, unit) : 0.0F;
    carried = active ? 0 : passing;
  }
};

// With a projection, the sweep's diff_output is the whole gradient of the unprojected h.
template <class Cell, class T, class Addressing>
struct BackwardCell {
  static constexpr int kWidth = Addressing::kWidth;
  using Step = BackwardStep<Cell, T, Addressing>;
  using Floats = Pack<float, kWidth>;

  struct Inputs {
    typename Step::Inputs step;
    Floats diff_state, diff_cell, product;
  };

  __device__ Step prepare(int unit) const { return {sweep, unit}; }
  __device__ bool owns_state() const { return !Cell::kHasCell || !sweep.weights_projection; }
  // Otherwise all of the state's gradient comes through the weights.
  __device__ bool carries_state() const { return owns_state() && (Cell::kIsGru || sweep.lengths); }

  __device__ Inputs fetch(const Step& step, int row, int unit) const {
    const auto read_if = [&](bool exists, const View& buffer) {
      return exists ? pack_at<float, kWidth>(buffer, {0, row}, unit) : Floats{};
    };
    return {step.fetch({time, row}), read_if(carries_state(), buffers.diff_state),
            read_if(Cell::kHasCell, buffers.cell),
            read_if(owns_state(), buffers.diff_through_weights)};
  }

  __device__ void operator()(const Step& step, const Inputs& inputs, int row, int unit) const {
    typename Step::Outputs lanes[kWidth];
#pragma unroll
    for (int lane = 0; lane < kWidth; ++lane) {
      const State carried{inputs.diff_state[lane], inputs.diff_cell[lane]};
      lanes[lane] =
          step.compute(step.operands(inputs.step, lane, &inputs.product.lanes[lane], carried), lane,
                       time < inputs.step.length);
    }
    step.store({time, row}, lanes);
    const auto carry = [&](const View& buffer, float State::* part) {
      pack_at<float, kWidth>(buffer, {0, row}, unit) =
          Floats::of([&](int lane) { return lanes[lane].carried.*part; });
    };
    if (carries_state()) carry(buffers.diff_state, &State::h);
    if (Cell::kHasCell) carry(buffers.cell, &State::c);
#pragma unroll
    for (int gate = 0; gate < (std::is_same_v<Cell, LbrGru> ? Cell::kGates : 0); ++gate) {
      pack_at<T, kWidth>(buffers.gate_sized, {0, row}, gate * sweep.hidden_channels + unit) =
          Pack<T, kWidth>::of([&](int lane) { return lanes[lane].operand(gate); });
    }
  }

  Sweep sweep;
  StepBuffers buffers;
  int time;
};

template <class T>
struct BackwardReset {
  Sweep sweep;
  StepBuffers buffers;
  int time;
  __device__ void operator()(int row, int unit) const {
    const Place place{time, row};
    T& slot = element<T>(sweep.gates, place, sweep.hidden_channels + unit);
    slot = VanillaGru::reset_backward(element<float>(buffers.diff_inner, place, unit), slot,
                                      element<T>(sweep.previous_state, place, unit),
                                      element<float>(buffers.diff_state, place, unit));
  }
};

template <class Cell, class T, class Addressing>
void step_backward(Sweep sweep, int time, const StepBuffers& buffers, Gemm& gemm,
                   cudaStream_t stream) {
  const int hidden = sweep.hidden_channels;
  const View diff_inner = buffers.diff_inner.channels(0, hidden);
  if (sweep.weights_projection) {
    for_each(sweep.batch, sweep.output_channels, stream, GatherProjected<T>{sweep, buffers, time});
    gemm.multiply(diff_inner, sweep.diff_projected.slice(0, time, 1),
                  sweep.weights_projection.transposed());
    sweep.diff_output = diff_inner;
  }
  for_each(sweep.batch, hidden, stream, BackwardCell<Cell, T, Addressing>{sweep, buffers, time});

  const View operand =
      std::is_same_v<Cell, LbrGru> ? buffers.gate_sized : sweep.gates.slice(0, time, 1);
  const auto multiply_gates = [&](const View& result, int first, int count) {
    gemm.multiply(result, operand.channels(first * hidden, count * hidden),
                  sweep.weights_iter.channels(first * hidden, count * hidden).transposed());
  };
  const View diff_previous = buffers.diff_through_weights.channels(0, sweep.state_channels);
  if constexpr (std::is_same_v<Cell, VanillaGru>) {
    multiply_gates(diff_inner, 2, 1);
    for_each(sweep.batch, hidden, stream, BackwardReset<T>{sweep, buffers, time});
    multiply_gates(diff_previous, 0, 2);
  } else {
    multiply_gates(diff_previous, 0, Cell::kGates);
  }
}

}  // namespace

void backward_stepwise(const Sweep& sweep, const StepBuffers& buffers, Gemm& gemm,
                       cudaStream_t stream) {
  const int widest = static_cast<int>(buffers.diff_state.dims[2]);
  for_each(sweep.batch, widest, stream, Begin{sweep, buffers});
  with_variant(sweep, [&]<class Cell, class T, class Addressing>(Cell, T, Addressing) {
    for (int step = sweep.steps - 1; step >= 0; --step)
      step_backward<Cell, T, Addressing>(sweep, sweep.time_of(step), buffers, gemm, stream);
  });
  for_each(sweep.batch, widest, stream, End{sweep, buffers});
}

}  // namespace benchrnn::native
