// The steps of one channel: what each reads, computes and writes. T is the storage type. Reading is
// apart from computing, so that a kernel can read a step ahead.
#pragma once

#include "native/cells.cuh"
#include "native/track.cuh"

namespace benchrnn::native {

using cuda::read;
using cuda::write;

__device__ inline int length_of(const Sweep& sweep, int row) {
  return sweep.lengths ? sweep.lengths[row] : INT32_MAX;
}

// What both passes use.
template <class Cell, class T, class Addressing>
class StepBase {
 public:
  __device__ StepBase(const Sweep& sweep, int unit)
      : channel{sweep.activations},
        gates_(sweep.gates, unit),
        attention_(Cell::kIsGru ? sweep.attention : View{}, 0),
        lengths_(Addressing::keep(sweep.lengths)),
        gate_stride_(Addressing::keep(sweep.hidden_channels)) {
#pragma unroll
    for (int gate = 0; gate < Cell::kKept; ++gate)
      channel.bias[gate] = read(sweep.bias, 0, gate, unit);
#pragma unroll
    for (int gate = 0; gate < (Cell::kHasCell ? 3 : 0); ++gate) {
      channel.peephole[gate] = read(sweep.weights_peephole, 0, gate, unit);
    }
  }

  Channel channel;

 protected:
  template <int kCount>
  __device__ void load_gates(Place place, T (&values)[kCount]) const {
    const T* gate = gates_.at(place);
#pragma unroll
    for (int slot = 0; slot < kCount; ++slot, gate += gate_stride_) values[slot] = *gate;
  }

  __device__ void store_gates(Place place, const float* values) const {
    T* gate = gates_.at(place);
#pragma unroll
    for (int slot = 0; slot < Cell::kKept; ++slot, gate += gate_stride_) *gate = values[slot];
  }

  __device__ T attention_at(Place place) const {
    return Cell::kIsGru && attention_ ? *attention_.at(place) : T{};
  }
  __device__ int length_at(Place place) const {
    return lengths_ ? __ldg(lengths_ + place.row) : INT32_MAX;
  }

 private:
  Track<T, Addressing> gates_, attention_;
  const int32_t* lengths_;
  int gate_stride_;
};

template <class T, class Addressing = WideAddressing>
class StateWriter {
 public:
  __device__ StateWriter(const Sweep& sweep, int unit)
      : next_state_(sweep.next_state, unit), output_(sweep.output, unit) {}

  __device__ void store(Place place, float h, bool active) const {
    if (next_state_) *next_state_.at(place) = h;
    if (output_) *output_.at(place) = active ? h : 0.0F;
  }

 private:
  Track<T, Addressing> next_state_, output_;
};

template <class Cell, class T, class Addressing = WideAddressing>
class ForwardStep : public StepBase<Cell, T, Addressing> {
 public:
  static constexpr bool kForward = true;
  static constexpr int kProducts = Cell::kGates;  // sums that a channel takes from U
  static constexpr int kOperands = 1;             // values that it gives to U

  struct Inputs {
    T layer[Cell::kGates];
    T attention;
    int length;
  };

  struct Outputs {
    State carried;
    float kept[4];
    bool active;
    __device__ float operand(int) const { return carried.h; }
  };

  __device__ ForwardStep(const Sweep& sweep, int unit)
      : StepBase<Cell, T, Addressing>(sweep, unit),
        states(sweep, unit),
        next_cell_(sweep.next_cell, unit),
        keeps_gates_(Addressing::keep(int{sweep.keeps_gates})) {}

  __device__ Inputs fetch(Place place) const {
    Inputs inputs{.attention = this->attention_at(place), .length = this->length_at(place)};
    this->load_gates(place, inputs.layer);
    return inputs;
  }

  __device__ static ForwardOperands operands(const Inputs& inputs, const float* products,
                                             State carried) {
    ForwardOperands in{.attention = inputs.attention, .previous = carried};
#pragma unroll
    for (int gate = 0; gate < Cell::kGates; ++gate) {
      in.layer[gate] = inputs.layer[gate];
      in.iter[gate] = products[gate];
    }
    return in;
  }

  __device__ Outputs compute(const ForwardOperands& in, bool active) const {
    const auto [next, kept] = Cell::forward(this->channel, in);
    return {active ? next : in.previous, {kept[0], kept[1], kept[2], kept[3]}, active};
  }

  __device__ void keep_for_backward(Place place, const Outputs& out) const {
    if (!keeps_gates_) return;
    this->store_gates(place, out.kept);
    if (Cell::kHasCell) *next_cell_.at(place) = out.carried.c;
  }

  __device__ void store(Place place, const Outputs& out) const {
    keep_for_backward(place, out);
    states.store(place, out.carried.h, out.active);
  }

  StateWriter<T, Addressing> states;

 private:
  Track<T, Addressing> next_cell_;
  int keeps_gates_;
};

template <class Cell, class T, class Addressing = WideAddressing>
class BackwardStep : public StepBase<Cell, T, Addressing> {
 public:
  static constexpr bool kForward = false;
  static constexpr int kProducts = 1;
  static constexpr int kOperands = Cell::kGates;

  struct Inputs {
    T kept[Cell::kKept];
    T attention, previous_state, previous_cell, next_cell;
    float diff_output;
    int length;
  };

  struct Operands {
    BackwardOperands cell;
    State passing;  // the gradient that crosses a step past the row's length
  };

  struct Outputs {
    State carried;
    float diff_sums[4];
    float diff_attention;
    __device__ float operand(int gate) const { return diff_sums[Cell::iter_slot(gate)]; }
  };

  __device__ BackwardStep(const Sweep& sweep, int unit)
      : StepBase<Cell, T, Addressing>(sweep, unit),
        previous_state_(sweep.previous_state, unit),
        previous_cell_(sweep.previous_cell, unit),
        next_cell_(sweep.next_cell, unit),
        diff_output_(sweep.diff_output, unit),
        diff_attention_terms_(sweep.diff_attention_terms, unit) {}

  __device__ Inputs fetch(Place place) const {
    Inputs inputs{.attention = this->attention_at(place),
                  .previous_state = Cell::kIsGru ? *previous_state_.at(place) : T{},
                  .previous_cell = Cell::kHasCell ? *previous_cell_.at(place) : T{},
                  .next_cell = Cell::kHasCell ? *next_cell_.at(place) : T{},
                  .diff_output = *diff_output_.at(place),
                  .length = this->length_at(place)};
    this->load_gates(place, inputs.kept);
    return inputs;
  }

  __device__ static Operands operands(const Inputs& inputs, const float* products, State carried) {
    const State passing{carried.h + products[0], carried.c};
    BackwardOperands in{.attention = inputs.attention,
                        .previous = {inputs.previous_state, inputs.previous_cell},
                        .next_cell = inputs.next_cell,
                        .diff_next = {passing.h + inputs.diff_output, passing.c}};
#pragma unroll
    for (int slot = 0; slot < Cell::kKept; ++slot) in.kept[slot] = inputs.kept[slot];
    return {in, passing};
  }

  __device__ Outputs compute(const Operands& in, bool active) const {
    const auto [sums, previous, attention] = Cell::backward(this->channel, in.cell);
    const auto mask = [&](float value) { return active ? value : 0; };
    return {active ? previous : in.passing,
            {mask(sums[0]), mask(sums[1]), mask(sums[2]), mask(sums[3])},
            mask(attention)};
  }

  __device__ void store(Place place, const Outputs& out) const {
    this->store_gates(place, out.diff_sums);
    if (Cell::kIsGru && diff_attention_terms_)
      *diff_attention_terms_.at(place) = out.diff_attention;
  }

 private:
  Track<T, Addressing> previous_state_, previous_cell_, next_cell_;
  Track<float, Addressing> diff_output_, diff_attention_terms_;
};

}  // namespace benchrnn::native
