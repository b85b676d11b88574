#include <type_traits>

#include "native/launch.cuh"
#include "native/steps.cuh"
#include "native/stepwise.hpp"

namespace benchrnn::native {
namespace {

struct Begin {
  Sweep sweep;
  StepBuffers buffers;
  __device__ void operator()(int row, int unit) const {
    const Place place{0, row};
    element<float>(buffers.diff_through_weights, place, unit) = 0;
    element<float>(buffers.diff_state, place, unit) =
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
template <class Cell, class T>
struct Retreat {
  using Step = BackwardStep<Cell, T>;

  struct Inputs {
    typename Step::Inputs step;
    State carried;
    float product;
  };

  __device__ Step prepare(int unit) const { return {sweep, unit}; }
  __device__ bool owns_state() const { return !Cell::kHasCell || !sweep.weights_projection; }

  __device__ Inputs fetch(const Step& step, int row, int unit) const {
    const auto held = [&](bool exists, const View& buffer) {
      return exists ? element<float>(buffer, {0, row}, unit) : 0;
    };
    return {step.fetch({time, row}),
            {held(owns_state(), buffers.diff_state), held(Cell::kHasCell, buffers.cell)},
            held(owns_state(), buffers.diff_through_weights)};
  }

  __device__ void operator()(const Step& step, const Inputs& inputs, int row, int unit) const {
    const auto out = step.compute(step.operands(inputs.step, &inputs.product, inputs.carried),
                                  time < inputs.step.length);
    step.store({time, row}, out);
    if (owns_state()) element<float>(buffers.diff_state, {0, row}, unit) = out.carried.h;
    if (Cell::kHasCell) element<float>(buffers.cell, {0, row}, unit) = out.carried.c;
#pragma unroll
    for (int gate = 0; gate < (std::is_same_v<Cell, LbrGru> ? Cell::kGates : 0); ++gate) {
      element<T>(buffers.gate_sized, {0, row}, gate * sweep.hidden_channels + unit) =
          out.operand(gate);
    }
  }

  Sweep sweep;
  StepBuffers buffers;
  int time;
};

template <class T>
struct RetreatThroughReset {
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

template <class Cell, class T>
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
  for_each(sweep.batch, hidden, stream, Retreat<Cell, T>{sweep, buffers, time});

  const View operand =
      std::is_same_v<Cell, LbrGru> ? buffers.gate_sized : sweep.gates.slice(0, time, 1);
  const auto multiply_gates = [&](const View& result, int first, int count) {
    gemm.multiply(result, operand.channels(first * hidden, count * hidden),
                  sweep.weights_iter.channels(first * hidden, count * hidden).transposed());
  };
  const View diff_previous = buffers.diff_through_weights.channels(0, sweep.state_channels);
  if constexpr (std::is_same_v<Cell, VanillaGru>) {
    multiply_gates(diff_inner, 2, 1);
    for_each(sweep.batch, hidden, stream, RetreatThroughReset<T>{sweep, buffers, time});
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
  with_cell(sweep.cell, [&]<class Cell>(Cell) {
    with_type(sweep.gates.type, [&]<class T>(T) {
      for (int step = sweep.steps - 1; step >= 0; --step) {
        step_backward<Cell, T>(sweep, sweep.time_of(step), buffers, gemm, stream);
      }
    });
  });
  for_each(sweep.batch, widest, stream, End{sweep, buffers});
}

}  // namespace benchrnn::native
