// The updating warps: they add the partial sums, apply the cell, and publish the next operand.
// A thread keeps one unit, and takes a pair of rows at a time.
#pragma once

#include "native/arithmetic.cuh"
#include "native/peers.cuh"
#include "native/turns.cuh"
#include "native/warpgroup.cuh"
#include "native/wide/block.cuh"

namespace benchrnn::native::wide {

struct Addressing {
  static constexpr int kWidth = 1;
  static constexpr bool kMayBeLinear = false, kMayHavePeephole = false, kHasOneRow = false;
  using Stride = uint32_t;
  template <class Value>
  __device__ static Value keep(Value value) {
    return value;
  }
};

template <class Cell, class T, template <class, class, class> class StepOf>
class Updater {
  using Step = Turns<Cell, T, Addressing, StepOf>;
  using Inputs = typename Step::Inputs;
  using Products = typename Step::Products;
  static constexpr bool kForward = Step::kForward;

  // The block's pairs of a tile's rows, from `first_pair` on, have a thread for each unit.
  struct Share {
    int tile, first_pair;
  };

 public:
  __device__ explicit Updater(const Block& block)
      : Updater(block, block.tiling, threadIdx.x - kMultiplyingThreads) {}

  // Inputs are read a share ahead. Storing comes last, and can happen while the operand travels.
  __device__ __forceinline__ void run() {
    const Sweep& sweep = block_.sweep;
    const int time_step = keep(sweep.reversed == kForward ? -1 : 1);
    const int turns = block_.products();
    const bool has_shares = tiling_.tiles > 1 || tiling_.turn_pairs < tiling_.block_pairs;
    const int prefetching_turns = has_shares ? turns - 2 * Step::kInStep : 0;
    begin();
    int time = sweep.time_of(kForward ? 0 : sweep.steps - 1);
    Share share{};
    Inputs upcoming[2];
    fetch(share, time, upcoming);
#pragma unroll 1
    for (int turn = 0; turn < turns;) {
      const Share next = after(share);
      const bool ends_turn = (next.tile | next.first_pair) == 0;
      const int next_time = time + (ends_turn && Step::ends_step(turn) ? time_step : 0);
      const Inputs inputs[2]{upcoming[0], upcoming[1]};
      if (turn + ends_turn < turns) fetch(next, next_time, upcoming);
      take(share, turn, time, inputs);
#pragma unroll
      for (int half = 0; half < 2 && turn < prefetching_turns; ++half)
        step_.prefetch({time + 2 * time_step, nearest_row(share, half)});
      share = next, time = next_time, turn += ends_turn;
    }
    finish();
  }

 private:
  __device__ Updater(const Block& block, const Tiling& tiling, int thread)
      : block_(block),
        tiling_(tiling),
        cluster_unit_(keep(thread % tiling.cluster_units)),
        unit_(keep(blockIdx.x / tiling.blocks * tiling.cluster_units + cluster_unit_)),
        own_pair_(
            keep(thread / tiling.cluster_units < tiling.turn_pairs && unit_ < tiling.work.units
                     ? thread / tiling.cluster_units
                     : tiling.block_pairs)),
        pairs_(keep(block.own_pairs())),
        step_(block.sweep, min(unit_, tiling.work.units - 1)),
        buffer_(block.sums_stage()) {}

  __device__ Share after(Share share) const {
    const int pair = share.first_pair + tiling_.turn_pairs;
    if (pair < tiling_.block_pairs) return {share.tile, pair};
    return {share.tile + 1 < tiling_.tiles ? share.tile + 1 : 0, 0};
  }
  __device__ bool ends_tile(Share share) const { return after(share).first_pair == 0; }

  __device__ void each_share(const auto& action) const {
    Share share{};
#pragma unroll 1
    do {
      action(share);
      share = after(share);
    } while ((share.tile | share.first_pair) != 0);
  }

  __device__ int pair_of(Share share) const { return share.first_pair + own_pair_; }
  __device__ int row_in_tile(Share share, int half) const {
    return 2 * (block_.rank() * tiling_.block_pairs + pair_of(share)) + half;
  }
  __device__ int row_of(Share share, int half) const {
    return (blockIdx.y * tiling_.tiles + share.tile) * tiling_.tile_rows + row_in_tile(share, half);
  }
  __device__ bool exists(Share share, int half) const {
    return pair_of(share) < pairs_ && row_of(share, half) < tiling_.work.batch;
  }
  // A branch costs more than a load, so a row past the batch reads the last one.
  __device__ int nearest_row(Share share, int half) const {
    return min(row_of(share, half), tiling_.work.batch - 1);
  }

  __device__ Carried<Cell>& carried(Share share, int half) const {
    const int line = 2 * (share.tile * tiling_.block_pairs + pair_of(share)) + half;
    return shared_at<Carried<Cell>>(shared_address(tiling_.carried_offset) +
                                    (line * tiling_.cluster_units + cluster_unit_) *
                                        sizeof(Carried<Cell>));
  }

  __device__ void fetch(Share share, int time, Inputs (&inputs)[2]) const {
#pragma unroll
    for (int half = 0; half < 2; ++half)
      inputs[half] = step_.fetch({time, nearest_row(share, half)});
  }

  __device__ void add_partials(Share share, Products (&products)[2]) const {
    uint32_t line =
        buffer_.address() + pair_of(share) * tiling_.sums_pitch + cluster_unit_ * kSumBytes;
#pragma unroll 4
    for (int block = 0; block < tiling_.blocks; ++block) {
#pragma unroll
      for (int gate = 0; gate < Step::kProducts; ++gate) {
        const auto pair = shared_at<float2>(line + gate * tiling_.cluster_units * kSumBytes);
        products[0][gate] += pair.x;
        products[1][gate] += pair.y;
      }
      line += tiling_.block_pairs * tiling_.sums_pitch;
    }
  }

  __device__ void take_sums(Share share, Products (&products)[2]) {
    if (share.first_pair == 0) buffer_.await_filled();
    if (exists(share, 0)) add_partials(share, products);
  }

  __device__ void release_sums() {
    __syncwarp();
    if (threadIdx.x % 32 < tiling_.blocks) arrive_in(threadIdx.x % 32, buffer_.emptied());
    buffer_.advance();
  }

  // In the form that the tensor cores read.
  __device__ void put_operand(std::byte* operand, int row, int gate, float value) const {
    const unsigned byte = (gate * tiling_.work.units + unit_) * sizeof(T);
    T* place = reinterpret_cast<T*>(operand + (byte / kChunkBytes * tiling_.operand.bytes +
                                               swizzled(row, byte % kChunkBytes / 16) + byte % 16));
    __builtin_assume(__isGlobal(place));
    if constexpr (std::is_same_v<T, float>) {
      if (tiling_.work.arithmetic == Arithmetic::split_tf32) {
        uint32_t bits = __float_as_uint(value), rest;
        split(bits, rest);
        place[tiling_.tile_rows * kChunkBytes / sizeof(T)] = __uint_as_float(rest);
        value = __uint_as_float(bits);
      } else {
        value = Tf32::prepare(value);
      }
    }
    *place = value;
  }

  // Backward's first turn has no product to take.
  __device__ __forceinline__ void take(Share share, int turn, int time, const Inputs (&inputs)[2]) {
    const bool has_sums = kForward || turn > 0;
    std::byte* operand = keep(block_.operand(share.tile, turn + kForward));
    Carried<Cell> states[2]{};
    if (exists(share, 0)) states[0] = carried(share, 0), states[1] = carried(share, 1);
    Products products[2] = {};
    if (has_sums) take_sums(share, products);
    typename Step::Results results[2];
#pragma unroll
    for (int half = 0; half < 2; ++half)
      results[half] = step_.take(turn, time, inputs[half], products[half], states[half]);
#pragma unroll
    for (int half = 0; half < 2; ++half) {
#pragma unroll
      for (int gate = 0; gate < Step::kOperands && exists(share, half); ++gate)
        put_operand(operand, row_in_tile(share, half), gate, results[half].operands[gate]);
    }
    if (ends_tile(share)) {
      block_.published(share.tile).arrive();
      if (has_sums) release_sums();
    }
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      if (!exists(share, half)) continue;
      carried(share, half) = states[half];
      step_.store(turn, {time, row_of(share, half)}, results[half]);
    }
  }

  __device__ void begin() const {
    const Sweep& sweep = block_.sweep;
    each_share([&](Share share) {
#pragma unroll 1
      for (int half = 0; half < 2 && exists(share, half); ++half) {
        const State state = initial_state(sweep, kForward, row_of(share, half), unit_);
        carried(share, half) = {state};
        if (!kForward) continue;
        put_operand(block_.operand(share.tile, 0), row_in_tile(share, half), 0, state.h);
        if (sweep.keeps_gates) keep_initial_state(sweep, row_of(share, half), unit_, state);
      }
      if (kForward && ends_tile(share)) block_.published(share.tile).arrive();
    });
  }

  __device__ void finish() {
    each_share([&](Share share) {
      Products products[2] = {};
      if (!kForward) take_sums(share, products);
      if (!kForward && ends_tile(share)) release_sums();
#pragma unroll 1
      for (int half = 0; half < 2 && exists(share, half); ++half) {
        State state = carried(share, half).state;
        if (!kForward) state.h += half == 0 ? products[0][0] : products[1][0];
        write_final_state(block_.sweep, kForward, row_of(share, half), unit_, state);
      }
    });
  }

  const Block& block_;
  const Tiling& tiling_;
  int cluster_unit_, unit_;
  int own_pair_;  // past the block's pairs, for a thread that has none
  int pairs_;
  Step step_;
  Stage buffer_;
};

}  // namespace benchrnn::native::wide
