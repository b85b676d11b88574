// The updating warps: they add the partial sums, apply the cell, and send the next operand.
//
// A turn takes product n and makes operand n + 1. Operand 0 is the initial state in forward, and
// zeros in backward, where one more product leaves the sweep. A vanilla GRU takes two turns for a
// step, and each uses only some gates of its product.
//
// A thread has one unit of one row, or four units of one row in each tile. With one unit the length
// of its loop is the step's time, so the loop has few branches and reads none of the kernel's
// arguments.
#pragma once

#include "native/arithmetic.cuh"
#include "native/cluster/block.cuh"
#include "native/steps.cuh"

namespace benchrnn::native::cluster {

template <int kUnits>
struct Addressing {
  static constexpr int kWidth = kUnits;
  static constexpr bool kMayBeLinear = false, kMayHavePeephole = false;
  static constexpr bool kHasOneRow = kUnits == 1;
  using Stride = uint32_t;
  template <class Value>
  __device__ static Value in_register(Value value) {
    return kHasOneRow ? LoopAddressing::in_register(value) : value;
  }
};

template <class Cell, class T, int kWidth, template <class, class, class> class StepOf,
          bool kTakesInput = false>
class Updater {
  using Step = StepOf<Cell, T, Addressing<kWidth>>;
  using Outputs = typename Step::Outputs;
  using Stored = Pack<T, kWidth>;
  using Floats = Pack<float, kWidth>;
  using Piece = Pack<T, 16 / sizeof(T)>;
  using Products = float[kWidth][Step::kProducts];

  static constexpr bool kForward = Step::kForward;
  static constexpr bool kHasOneUnit = kWidth == 1;
  static constexpr bool kHasTwoTurns = std::is_same_v<Cell, VanillaGru>;
  // Whether there are registers to read the next turn's inputs before this turn's work.
  static constexpr bool kFetchesEarly = kForward || sizeof(Stored) < 16;
  static constexpr int kPieceLanes = 16 / sizeof(Stored);
  static constexpr int kBytes = sizeof(T);
  static constexpr int kStepsAhead = 6;
  // h; then c, or the products of a vanilla GRU's u and r
  static constexpr int kCarried = 1 + (Cell::kHasCell ? 1 : 2 * (kHasTwoTurns && kForward));

  struct Inputs {
    typename Step::Inputs step;
    Piece next_input[kInputPieces];
  };

  // What a forward cell needs but the state and its product, with the bias added to the input's
  // product. The channel's own bias is then -0, which the compiler need not add.
  struct Biased {
    Channel channels[kWidth];
    ForwardOperands operands[kWidth];
    int length;
  };
  using Ready = std::conditional_t<kForward, Biased, typename Step::Inputs>;

  struct Carried {
    Floats parts[3];
  };

  struct Turn {
    int count;  // of this tile's earlier turns
    uint32_t region;
    Place place;
    __device__ bool is_first_of_two() const { return kHasTwoTurns && count % 2 == 0; }
  };

  struct OperandPlace {
    uint32_t own;
    Mbarrier barrier;
  };

 public:
  __device__ explicit Updater(const Block& block)
      : Updater(block, block.tiling, threadIdx.x - kMultiplyingThreads,
                block.tiling.block_units / kWidth) {}

  // Inputs are read a turn ahead. Whatever the next product does not need comes after the operand.
  __device__ void run() const {
    each_tile([&](uint32_t region, int row) { begin(region, row); });
    const int first_time = sweep_.time_of(kForward ? 0 : sweep_.steps - 1);
    Turn turn{0, first_region_, {uniform_if_spare(first_time), first_row_}};
    Inputs upcoming{};
    fetch(turn.place, turn.count, upcoming);
    upcoming = await_loads(upcoming);
    Carried carried = load_carried(turn.region);
#pragma unroll 1
    do {
      const Turn next = after(turn);
      const Place ahead = next.count < turns_ ? next.place : turn.place;
      const Ready ready = make_ready(upcoming.step);
      if (kTakesInput) put_input(turn.region, turn.count + 1, upcoming.next_input);
      if (kFetchesEarly) fetch(ahead, next.count, upcoming);
      if (!kHasOneUnit) carried = load_carried(turn.region);
      take(turn, ready, carried);
      if (!kHasOneUnit) store_carried(turn.region, carried);
      if (!kFetchesEarly) fetch(ahead, next.count, upcoming);
      if (turn.count < prefetching_turns_) {
        const Place later{turn.place.time + kStepsAhead * time_step_, inside(turn.place.row)};
        if (!kTakesInput) step_.prefetch(later);
        if (kTakesInput && input_pieces_ > 0) input_.prefetch(later);
      }
      turn = next;
    } while (turn.count < turns_);
    if (kHasOneUnit) store_carried(turn.region, carried);
    each_tile([&](uint32_t region, int row) { finish(region, row); });
  }

 private:
  __device__ Updater(const Block& block, const Tiling& tiling, int thread, int row_threads)
      : Updater(block, tiling, thread, min(thread / row_threads, tiling.tile_rows - 1),
                thread % row_threads * kWidth) {}

  __device__ Updater(const Block& block, const Tiling& tiling, int thread, int row, int block_unit)
      : tiling_(tiling),
        sweep_(block.sweep),
        unit_(blockIdx.x * tiling.block_units + block_unit),
        first_row_(block.first_row() + row),
        first_piece_(block_unit / kWidth * kInputPieces),
        step_(sweep_, min(unit_, tiling.work.units - kWidth),
              kHasOneUnit ? min(first_row_, tiling.work.batch - 1) : 0),
        input_(sweep_.input, first_piece_ * 16 / kBytes,
               kHasOneUnit ? min(first_row_, tiling.work.batch - 1) : 0),
        is_used_(in_register(int{thread < tiling.updating_threads})),
        row_limit_(in_register(is_used_ && unit_ < tiling.work.units ? tiling.work.batch : 0)),
        turns_(uniform_if_spare(block.turns())),
        prefetching_turns_(uniform_if_spare(
            block.launch.prefetches ? turns_ - kStepsAhead * tiling.work.products : 0)),
        time_step_(uniform_if_spare(sweep_.reversed == kForward ? -1 : 1)),
        rounds_operands_(uniform_if_spare(tiling.work.arithmetic == Arithmetic::tf32)),
        partials_(uniform_if_spare(tiling.partials)),
        first_region_(uniform(shared_address(0))),
        carried_bytes_(uniform_if_spare(tiling.tile_rows * tiling.block_units * 4)),
        gate_bytes_(uniform_if_spare(tiling.block_units * kBytes)),
        last_row_(uniform_if_spare(tiling.work.batch - 1)),
        odd_copy_(uniform_if_spare(kForward ? tiling.odd_operand : tiling.odd_sums)),
        operand_(in_register(kBarrierBytes + row * tiling.operand_pitch +
                             (kForward ? unit_ : tiling.column_of(0, block_unit)) * kBytes)),
        carried_(tiling.carried_offset + (row * tiling.block_units + block_unit) * 4),
        input_operand_(in_register(kBarrierBytes + row * tiling.operand_pitch +
                                   tiling.blocks * tiling.block_units * kBytes +
                                   first_piece_ * 16)),
        input_pieces_(in_register(
            is_used_ ? static_cast<int>(sweep_.input.dims[2]) * kBytes / 16 - first_piece_ : 0)),
        first_peer_(in_register(1 + thread % kPieceLanes)),
        peers_end_(in_register(is_used_ ? tiling.blocks : 0)),
        expected_(in_register(kForward && is_used_ ? kWidth * kBytes * (tiling.blocks - 1) : 0)) {
#pragma unroll
    for (int gate = 0; gate < Step::kProducts; ++gate) {
      const int column = kForward ? tiling.column_of(gate, block_unit) : block_unit;
      sums_[gate] = in_register(tiling.sums_offset + row * tiling.sums_pitch +
                                column / kFragmentColumns * tiling.fragment_pitch +
                                column % kFragmentColumns * 4);
    }
  }

  // Only a thread with one unit has registers to spare.
  __device__ static int uniform_if_spare(int value) { return kHasOneUnit ? uniform(value) : value; }

  __device__ bool exists(int row) const { return row < row_limit_; }
  // A branch costs more than a load, so a row past the batch reads the last one.
  __device__ int inside(int row) const { return min(row, last_row_); }

  __device__ void each_tile(const auto& action) const {
#pragma unroll 1
    for (int tile = 0; tile < (kHasOneUnit ? 1 : tiling_.tiles); ++tile)
      action(first_region_ + tile * tiling_.region_bytes, first_row_ + tile * tiling_.tile_rows);
  }

  __device__ Turn after(Turn turn) const {
    turn.region += tiling_.region_bytes;
    turn.place.row += tiling_.tile_rows;
    if (!kHasOneUnit && turn.region < first_region_ + tiling_.tiles * tiling_.region_bytes)
      return turn;
    const int time = turn.place.time + (turn.is_first_of_two() ? 0 : time_step_);
    return {turn.count + 1, first_region_, {time, first_row_}};
  }

  __device__ Floats& carried_part(uint32_t region, int part) const {
    return shared_at<Floats>(region + carried_ + part * carried_bytes_);
  }
  __device__ Carried load_carried(uint32_t region) const {
    Carried carried{};
#pragma unroll
    for (int part = 0; part < kCarried && is_used_; ++part)
      carried.parts[part] = carried_part(region, part);
    return carried;
  }
  __device__ void store_carried(uint32_t region, const Carried& carried) const {
#pragma unroll
    for (int part = 0; part < kCarried && is_used_; ++part)
      carried_part(region, part) = carried.parts[part];
  }

  __device__ void fetch(Place place, int count, Inputs& inputs) const {
    place.row = inside(place.row);
    if constexpr (kTakesInput) {
      inputs.step.length = step_.length_at(place);
      fetch_input({place.time + time_step_, place.row}, count + 1 < turns_, inputs.next_input);
    } else {
      inputs.step = step_.fetch(place);
    }
  }

  __device__ Ready make_ready(const typename Step::Inputs& inputs) const {
    if constexpr (kForward) {
      Biased ready{.length = inputs.length};
#pragma unroll
      for (int lane = 0; lane < kWidth; ++lane) {
        Channel& channel = ready.channels[lane] = step_.channel(lane);
        ForwardOperands& in = ready.operands[lane] = {.attention = inputs.attention};
#pragma unroll
        for (int gate = 0; gate < Cell::kGates; ++gate) {
          in.layer[gate] = channel.bias[gate];
          channel.bias[gate] = -0.0F;
          if (kTakesInput) continue;
          in.layer[gate] += inputs.layer[gate][lane];
          asm volatile("" : "+f"(in.layer[gate]));  // here, and not after the wait
        }
      }
      return ready;
    } else {
      return inputs;
    }
  }

  __device__ static ForwardOperands with_state(ForwardOperands in, const float* products,
                                               State state) {
    in.previous = state;
#pragma unroll
    for (int gate = 0; gate < Cell::kGates; ++gate) in.iter[gate] = products[gate];
    return in;
  }

  // A row's threads share its input, in pieces of 16 bytes.
  __device__ void fetch_input(Place place, bool is_wanted, Piece* pieces) const {
    const Piece* first = input_.at(place);
#pragma unroll
    for (int at = 0; at < kInputPieces; ++at) {
      if (is_wanted && at < input_pieces_) pieces[at] = first[at];
    }
  }

  __device__ void put_input(uint32_t region, int product, const Piece* pieces) const {
    const uint32_t first = region + input_operand_ + (product & 1) * odd_copy_;
#pragma unroll
    for (int at = 0; at < kInputPieces; ++at) {
      Piece values = pieces[at];
      if (kBytes == 4) values = Piece::of([&](int lane) { return as_operand(values.at(lane)); });
      if (at < input_pieces_) shared_at<Piece>(first + at * sizeof(Piece)) = values;
    }
  }

  __device__ T as_operand(T value) const {
    if constexpr (std::is_same_v<T, float>) {
      if (rounds_operands_) return Tf32::prepare(value);
    }
    return value;
  }

  __device__ OperandPlace operand_place(uint32_t region, int product) const {
    return {region + operand_ + (kForward ? (product & 1) * odd_copy_ : 0),
            operand_barrier(region, product)};
  }

  // In forward, the lanes that made a piece of 16 bytes each send it to some of the other blocks.
  __device__ void send_operand(const OperandPlace& to, const auto& value_of_lane_and_gate) const {
    const auto operand = [&](int lane, int gate) {
      return as_operand(value_of_lane_and_gate(lane, gate));
    };
    if constexpr (kHasOneUnit && Step::kOperands == 4) {
      const auto values = Pack<T, 4>::of([&](int gate) { return operand(0, gate); });
      if (is_used_) shared_at<Pack<T, 4>>(to.own) = values;
    } else {
#pragma unroll
      for (int gate = 0; gate < Step::kOperands; ++gate) {
        const Stored values = Stored::of([&](int lane) { return operand(lane, gate); });
        if (is_used_)
          shared_at<Stored>(to.own + gate * (kHasOneUnit ? kBytes : gate_bytes_)) = values;
      }
    }
    to.barrier.arrive(expected_);
    if (kForward) __syncwarp();
    if (!kForward || first_peer_ >= peers_end_) return;
    const uint32_t start = to.own & ~15U;
    const uint4 piece = shared_at<uint4>(start);
    int peer = first_peer_;
#pragma unroll 1
    do {
      send(blockIdx.x ^ peer, start, to.barrier, piece);
      peer += kPieceLanes;
    } while (peer < peers_end_);
  }

  template <int kCount>
  __device__ void add_partials(uint32_t sums, Products& products) const {
    constexpr int kTogether = kHasOneUnit && Step::kProducts == 4 ? 4 : 1;  // gates in one access
#pragma unroll
    for (int gate = 0; gate < Step::kProducts; gate += kTogether) {
      Pack<float, kWidth * kTogether> terms[kCount];
#pragma unroll
      for (int partial = 0; partial < kCount; ++partial)
        terms[partial] = shared_at<Pack<float, kWidth * kTogether>>(sums + sums_[gate] +
                                                                    partial * kPartialBytes);
#pragma unroll
      for (int at = 0; at < kWidth * kTogether; ++at) {
        float sum = terms[0][at];
        if constexpr (kCount > 1) sum += terms[1][at];
        if constexpr (kCount > 2) sum += terms[2][at] + terms[3][at];
        products[at % kWidth][gate + at / kWidth] += sum;
      }
    }
  }

  // The sums start from -0, which the compiler need not add.
  __device__ void await_sums(uint32_t region, int product, Products& products) const {
    constexpr int kGroup = partials_together(kWidth, kForward);
    const uint32_t sums = region + (kForward ? 0 : (product & 1) * odd_copy_);
#pragma unroll
    for (int at = 0; at < kWidth * Step::kProducts; ++at)
      products[at % kWidth][at / kWidth] = -0.0F;
    sums_barrier(region, product).wait(parity_of(product));
    add_partials<kGroup>(sums, products);
    if (partials_ <= kGroup) return;
    add_partials<kGroup>(sums + kGroup * kPartialBytes, products);
#pragma unroll 1
    for (int partial = 2 * kGroup; partial < partials_; partial += 2 * kGroup) {
      add_partials<kGroup>(sums + partial * kPartialBytes, products);
      add_partials<kGroup>(sums + (partial + kGroup) * kPartialBytes, products);
    }
  }

  __device__ void take(const Turn& turn, const Ready& inputs, Carried& carried) const {
    const OperandPlace to = operand_place(turn.region, turn.count + 1);
    const bool is_inside = exists(turn.place.row);
    const bool active = is_inside && turn.place.time < inputs.length;
    auto& [h, c, third] = carried.parts;
    Products products;
    await_sums(turn.region, turn.count, products);
    if constexpr (kHasTwoTurns && kForward) {
      if (turn.is_first_of_two()) return apply_reset(turn, to, inputs, products, carried);
#pragma unroll
      for (int lane = 0; lane < kWidth; ++lane)
        products[lane][0] = c[lane], products[lane][1] = third[lane];
    }
    Outputs lanes[kWidth];
#pragma unroll
    for (int lane = 0; lane < kWidth; ++lane) {
      // A vanilla GRU's second turn in backward repeats its first, and then takes the product.
      const bool repeats = kHasTwoTurns && !kForward && !turn.is_first_of_two();
      const float product = products[lane][0];
      if (repeats) products[lane][0] = 0;
      Outputs& out = lanes[lane];
      const State before{h[lane], c[lane]};
      if constexpr (kForward) {
        out = Step::compute(inputs.channels[lane],
                            with_state(inputs.operands[lane], products[lane], before), active);
      } else {
        out = step_.compute(Step::operands(inputs, lane, products[lane], before), lane, active);
      }
      if (kForward && Cell::kIsGru) out.carried.h = T(out.carried.h);  // as backward reads it
      if constexpr (kHasTwoTurns && !kForward) {
        if (repeats) {
          out.diff_sums[1] = VanillaGru::reset_backward(product, out.diff_sums[1],
                                                        inputs.previous_state[lane], out.carried.h);
        } else {
          out.carried.h = h[lane] + product;
        }
      }
    }
    send_operand(to, [&](int lane, int gate) {
      const bool waits = kHasTwoTurns && !kForward && turn.is_first_of_two() != (gate == 2);
      return waits ? 0.0F : lanes[lane].operand(gate);
    });
    h = Floats::of([&](int lane) { return lanes[lane].carried.h; });
    if (Cell::kHasCell) c = Floats::of([&](int lane) { return lanes[lane].carried.c; });
    if (is_inside && !turn.is_first_of_two()) step_.store(turn.place, lanes);
  }

  // A vanilla GRU's first turn in forward makes r h, and keeps the products of u and r.
  __device__ void apply_reset(const Turn& turn, const OperandPlace& to, const Ready& inputs,
                              const Products& products, Carried& carried) const {
    const Floats& h = carried.parts[0];
    const bool is_inside = exists(turn.place.row);
    const Stored inner = Stored::of([&](int lane) {
      const ForwardOperands in = with_state(inputs.operands[lane], products[lane], {h[lane]});
      return is_inside ? VanillaGru::reset_gate(inputs.channels[lane], in) * h[lane] : 0.0F;
    });
    send_operand(to, [&](int lane, int) { return inner.at(lane); });
#pragma unroll
    for (int gate = 0; gate < 2; ++gate)
      carried.parts[1 + gate] = Floats::of([&](int lane) { return products[lane][gate]; });
    if (is_inside && sweep_.keeps_gates)
      pack_at<T, kWidth>(sweep_.inner, turn.place, unit_) = inner;
  }

  __device__ void begin(uint32_t region, int row) const {
    Piece input[kInputPieces] = {};
    if (kTakesInput) fetch_input({sweep_.time_of(0), inside(row)}, true, input);
#pragma unroll 1
    for (int lane = 0; lane < kWidth && exists(row); ++lane) {
      const State state = initial_state(sweep_, kForward, row, unit_ + lane);
      carried_part(region, 0).lanes[lane] = state.h;
      carried_part(region, 1).lanes[lane] = state.c;
      if (kForward && sweep_.keeps_gates) keep_initial_state(sweep_, row, unit_ + lane, state);
    }
    if (kTakesInput) put_input(region, 0, input);
    const Floats h = kForward ? load_carried(region).parts[0] : Floats{};
    send_operand(operand_place(region, 0), [&](int lane, int) { return h[lane]; });
  }

  __device__ void finish(uint32_t region, int row) const {
    if (kForward) {
      operand_barrier(region, turns_).wait(parity_of(turns_));  // for what is still on its way here
    } else {
      Products products;
      await_sums(region, turns_, products);
#pragma unroll
      for (int lane = 0; lane < kWidth && is_used_; ++lane)
        carried_part(region, 0).lanes[lane] += products[lane][0];
    }
#pragma unroll 1
    for (int lane = 0; lane < kWidth && exists(row); ++lane) {
      write_final_state(sweep_, kForward, row, unit_ + lane,
                        {carried_part(region, 0)[lane], carried_part(region, 1)[lane]});
    }
  }

  const Tiling& tiling_;
  const Sweep& sweep_;
  int unit_, first_row_, first_piece_;
  Step step_;
  Track<T, Addressing<kWidth>, 16 / sizeof(T)> input_;
  int is_used_;    // the last warp may have lanes to spare
  int row_limit_;  // 0 for a thread that has no unit
  int turns_, prefetching_turns_;
  int time_step_;
  int rounds_operands_;
  int partials_;
  uint32_t first_region_;
  int carried_bytes_, gate_bytes_, last_row_;
  int odd_copy_;
  // The thread's places in a region.
  int operand_, carried_, input_operand_, sums_[Step::kProducts];
  int input_pieces_;
  int first_peer_, peers_end_;  // a peer's number is the block's, xor one of these
  int expected_;                // bytes that the thread's peers send to this block
};

}  // namespace benchrnn::native::cluster
