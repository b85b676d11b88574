// The steps of a thread's channels: what each reads, computes and writes. T is the storage type.
// Reading is apart from computing, so that a kernel can read a step ahead. Channels are read and
// written together, and computed a lane at a time.
#pragma once

#include "native/cells.cuh"
#include "native/track.cuh"

namespace benchrnn::native {

using cuda::read;
using cuda::write;

__device__ inline int length_of(const Sweep& sweep, int row) {
  return sweep.lengths ? sweep.lengths[row] : INT32_MAX;
}

// What a pass starts from: the initial state, or the final state's gradient.
__device__ inline State initial_state(const Sweep& sweep, bool is_forward, int row, int unit) {
  return {read(is_forward ? sweep.src_iter : sweep.diff_dst_iter, 0, row, unit),
          read(is_forward ? sweep.src_iter_c : sweep.diff_dst_iter_c, 0, row, unit)};
}

// Backward reads it as the state before the first step.
__device__ inline void keep_initial_state(const Sweep& sweep, int row, int unit, State state) {
  write(sweep.previous_state, sweep.time_of(0), row, unit, state.h);
  write(sweep.previous_cell, sweep.time_of(0), row, unit, state.c);
}

__device__ inline void write_final_state(const Sweep& sweep, bool is_forward, int row, int unit,
                                         State state) {
  write(is_forward ? sweep.dst_iter : sweep.diff_src_iter, 0, row, unit, state.h);
  write(is_forward ? sweep.dst_iter_c : sweep.diff_src_iter_c, 0, row, unit, state.c);
}

// What both passes use.
template <class Cell, class T, class Addressing>
class StepBase {
 public:
  static constexpr int kWidth = Addressing::kWidth;
  using Stored = Pack<T, kWidth>;

  __device__ StepBase(const Sweep& sweep, int unit, int row)
      : gates_(sweep.gates, unit, row),
        attention_(Cell::kIsGru ? sweep.attention : View{}, 0, row),
        lengths_(Addressing::in_register(sweep.lengths)),
        own_length_(Addressing::kHasOneRow ? length_of(sweep, row) : 0),
        gate_stride_(Addressing::in_register(sweep.hidden_channels / kWidth)) {
#pragma unroll
    for (int lane = 0; lane < kWidth; ++lane) {
      channels_[lane] = {sweep.activations, tanh_for<T>(), Addressing::kMayHavePeephole};
      if (!Addressing::kMayBeLinear) channels_[lane].activations.linear = false;
    }
    const auto bias_of = [](Channel& channel) { return channel.bias; };
    if (sweep.bias && (std::is_same_v<T, float> || sweep.bias.type == BENCHRNN_F32)) {
      read_vectors<float, Cell::kKept>(sweep.bias, unit, bias_of);
    } else if (sweep.bias) {
      read_vectors<T, Cell::kKept>(sweep.bias, unit, bias_of);
    }
    if (Addressing::kMayHavePeephole && Cell::kHasCell && sweep.weights_peephole)
      read_vectors<float, 3>(sweep.weights_peephole, unit,
                             [](Channel& channel) { return channel.peephole; });
  }

  __device__ const Channel& channel(int lane) const { return channels_[lane]; }
  __device__ int length_at(Place place) const {
    if (Addressing::kHasOneRow) return own_length_;
    return lengths_ ? __ldg(lengths_ + place.row) : INT32_MAX;
  }

 protected:
  __device__ void prefetch_gates(Place place, int count) const {
#pragma unroll
    for (int slot = 0; slot < count; ++slot) gates_.prefetch(place, slot * gate_stride_);
  }

  template <int kCount>
  __device__ void load_gates(Place place, Stored (&values)[kCount]) const {
    const Stored* gate = gates_.at(place);
#pragma unroll
    for (int slot = 0; slot < kCount; ++slot, gate += gate_stride_) values[slot] = *gate;
  }

  __device__ void store_gates(Place place, const auto& value_of_slot_and_lane) const {
    Stored* gate = gates_.at(place);
#pragma unroll
    for (int slot = 0; slot < Cell::kKept; ++slot, gate += gate_stride_)
      *gate = Stored::of([&](int lane) { return value_of_slot_and_lane(slot, lane); });
  }

  __device__ T attention_at(Place place) const {
    return Cell::kIsGru && attention_ ? attention_.at(place)->lanes[0] : T{};
  }

 private:
  template <class Element, int kCount>
  __device__ void read_vectors(const View& vectors, int unit, const auto& place_in) {
#pragma unroll
    for (int gate = 0; gate < kCount; ++gate) {
      const Element* first = cuda::row_of<Element>(vectors, 0, gate) + unit;
#pragma unroll
      for (int lane = 0; lane < kWidth; ++lane) place_in(channels_[lane])[gate] = first[lane];
    }
  }

  Channel channels_[kWidth];
  Track<T, Addressing> gates_;
  Track<T, Addressing, 1> attention_;
  const int32_t* lengths_;
  int own_length_;
  int gate_stride_;  // in packs
};

template <class T, class Addressing>
class StateWriter {
  using Stored = Pack<T, Addressing::kWidth>;

 public:
  __device__ StateWriter(const Sweep& sweep, int unit, int row = 0)
      : next_state_(sweep.next_state, unit, row), output_(sweep.output, unit, row) {}

  __device__ void store(Place place, const auto& state_of_lane, bool active) const {
    const Stored states = Stored::of(state_of_lane);
    if (next_state_) *next_state_.at(place) = states;
    if (output_) *output_.at(place) = active ? states : Stored{};
  }

 private:
  Track<T, Addressing> next_state_, output_;
};

template <class Cell, class T, class Addressing>
class ForwardStep : public StepBase<Cell, T, Addressing> {
 public:
  using Stored = Pack<T, Addressing::kWidth>;
  static constexpr bool kForward = true;
  static constexpr int kProducts = Cell::kGates;  // sums that a channel takes from U
  static constexpr int kOperands = 1;             // values that it gives to U

  struct Inputs {
    Stored layer[Cell::kGates];
    T attention;
    int length;
  };

  struct Outputs {
    State carried;
    float kept[4];
    bool active;
    __device__ float operand(int) const { return carried.h; }
  };

  __device__ ForwardStep(const Sweep& sweep, int unit, int row = 0)
      : StepBase<Cell, T, Addressing>(sweep, unit, row),
        states(sweep, unit, row),
        next_cell_(sweep.next_cell, unit, row),
        keeps_gates_(Addressing::in_register(int{sweep.keeps_gates})) {}

  __device__ Inputs fetch(Place place) const {
    Inputs inputs{.attention = this->attention_at(place), .length = this->length_at(place)};
    this->load_gates(place, inputs.layer);
    return inputs;
  }

  __device__ void prefetch(Place place) const { this->prefetch_gates(place, Cell::kGates); }

  __device__ static ForwardOperands operands(const Inputs& inputs, int lane, const float* products,
                                             State carried) {
    ForwardOperands in{.attention = inputs.attention, .previous = carried};
#pragma unroll
    for (int gate = 0; gate < Cell::kGates; ++gate) {
      in.layer[gate] = inputs.layer[gate][lane];
      in.iter[gate] = products[gate];
    }
    return in;
  }

  __device__ static Outputs compute(const Channel& channel, const ForwardOperands& in,
                                    bool active) {
    const auto [next, kept] = Cell::forward(channel, in);
    return {active ? next : in.previous, {kept[0], kept[1], kept[2], kept[3]}, active};
  }
  __device__ Outputs compute(const ForwardOperands& in, int lane, bool active) const {
    return compute(this->channel(lane), in, active);
  }

  __device__ void keep_for_backward(Place place, const Outputs* lanes) const {
    if (!keeps_gates_) return;
    this->store_gates(place, [&](int slot, int lane) { return lanes[lane].kept[slot]; });
    if (Cell::kHasCell)
      *next_cell_.at(place) = Stored::of([&](int lane) { return lanes[lane].carried.c; });
  }

  __device__ void store(Place place, const Outputs* lanes) const {
    keep_for_backward(place, lanes);
    states.store(place, [&](int lane) { return lanes[lane].carried.h; }, lanes->active);
  }

  StateWriter<T, Addressing> states;

 private:
  Track<T, Addressing> next_cell_;
  int keeps_gates_;
};

template <class Cell, class T, class Addressing>
class BackwardStep : public StepBase<Cell, T, Addressing> {
 public:
  using Stored = Pack<T, Addressing::kWidth>;
  using Floats = Pack<float, Addressing::kWidth>;
  static constexpr bool kForward = false;
  static constexpr int kProducts = 1;
  static constexpr int kOperands = Cell::kGates;

  struct Inputs {
    Stored kept[Cell::kKept];
    T attention;
    Stored previous_state, previous_cell, next_cell;
    Floats diff_output;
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

  __device__ BackwardStep(const Sweep& sweep, int unit, int row = 0)
      : StepBase<Cell, T, Addressing>(sweep, unit, row),
        previous_state_(sweep.previous_state, unit, row),
        previous_cell_(sweep.previous_cell, unit, row),
        next_cell_(sweep.next_cell, unit, row),
        diff_output_(sweep.diff_output, unit, row),
        diff_attention_terms_(sweep.diff_attention_terms, unit, row) {}

  __device__ Inputs fetch(Place place) const {
    Inputs inputs{.attention = this->attention_at(place),
                  .previous_state = Cell::kIsGru ? *previous_state_.at(place) : Stored{},
                  .previous_cell = Cell::kHasCell ? *previous_cell_.at(place) : Stored{},
                  .next_cell = Cell::kHasCell ? *next_cell_.at(place) : Stored{},
                  .diff_output = *diff_output_.at(place),
                  .length = this->length_at(place)};
    this->load_gates(place, inputs.kept);
    return inputs;
  }

  __device__ void prefetch(Place place) const {
    this->prefetch_gates(place, Cell::kKept);
    if (Cell::kIsGru) previous_state_.prefetch(place);
    if (Cell::kHasCell) previous_cell_.prefetch(place);
    diff_output_.prefetch(place);
  }

  __device__ static Operands operands(const Inputs& inputs, int lane, const float* products,
                                      State carried) {
    const State passing{carried.h + products[0], carried.c};
    BackwardOperands in{.attention = inputs.attention,
                        .previous = {inputs.previous_state[lane], inputs.previous_cell[lane]},
                        .next_cell = inputs.next_cell[lane],
                        .diff_next = {passing.h + inputs.diff_output[lane], passing.c}};
#pragma unroll
    for (int slot = 0; slot < Cell::kKept; ++slot) in.kept[slot] = inputs.kept[slot][lane];
    return {in, passing};
  }

  __device__ Outputs compute(const Operands& in, int lane, bool active) const {
    const auto [sums, previous, attention] = Cell::backward(this->channel(lane), in.cell);
    const auto mask = [&](float value) { return active ? value : 0; };
    return {active ? previous : in.passing,
            {mask(sums[0]), mask(sums[1]), mask(sums[2]), mask(sums[3])},
            mask(attention)};
  }

  __device__ void store(Place place, const Outputs* lanes) const {
    this->store_gates(place, [&](int slot, int lane) { return lanes[lane].diff_sums[slot]; });
    if (Cell::kIsGru && diff_attention_terms_) {
      *diff_attention_terms_.at(place) =
          Floats::of([&](int lane) { return lanes[lane].diff_attention; });
    }
  }

 private:
  Track<T, Addressing> previous_state_, previous_cell_, next_cell_;
  Track<float, Addressing> diff_output_, diff_attention_terms_;
};

}  // namespace benchrnn::native
