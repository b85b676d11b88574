// The updating warps: they add the partial sums, apply the cell, and publish the next operand.
//
// A thread keeps one unit, and takes a pair of rows at a time. The length of its loop is much of a
// step's time, so the loop has few branches and keeps its addresses in registers.
#pragma once

#include "native/arithmetic.cuh"
#include "native/peers.cuh"
#include "native/turns.cuh"
#include "native/warpgroup.cuh"
#include "native/wide/block.cuh"

namespace benchrnn::native::wide {

template <class Cell, class T, template <class, class, class> class StepOf>
class Updater {
  using Step = Turns<Cell, T, LoopAddressing, StepOf>;
  using Inputs = typename Step::Inputs;
  using Products = typename Step::Products;
  static constexpr bool kForward = Step::kForward;

  // The block's pairs of a tile's rows, from `first_pair` on, have a thread for each unit.
  struct Share {
    int tile, first_pair;
    __device__ bool starts_turn() const { return (tile | first_pair) == 0; }
  };

 public:
  __device__ explicit Updater(const Block& block)
      : Updater(block, block.tiling,
                (threadIdx.x - kMultiplyingThreads) % block.tiling.cluster_units,
                (threadIdx.x - kMultiplyingThreads) / block.tiling.cluster_units) {}

  // Inputs are read a share ahead. Storing comes last, and can happen while the operand travels.
  __device__ __forceinline__ void run() {
    const Sweep& sweep = block_.sweep;
    const int time_step = uniform(sweep.reversed == kForward ? -1 : 1),
              turns = uniform(block_.products());
    begin();
    int time = uniform(sweep.time_of(kForward ? 0 : sweep.steps - 1));
    Share share{};
    Inputs upcoming[2];
    fetch(share, time, upcoming);
    upcoming[0] = await_loads(upcoming[0]), upcoming[1] = await_loads(upcoming[1]);
    int turn = 0;
#pragma unroll 1
    do {
      const Share next = after(share);
      const int next_turn = turn + next.starts_turn();
      const bool moves = next.starts_turn() && Step::ends_step(turn) && next_turn < turns;
      const int next_time = time + (moves ? time_step : 0);
      const Inputs inputs[2]{upcoming[0], upcoming[1]};
      fetch(next, next_time, upcoming);
      take(share, next.first_pair == 0, turn, time, inputs);
      share = next, time = next_time, turn = next_turn;
    } while (turn < turns);
    finish();
  }

 private:
  __device__ Updater(const Block& block, const Tiling& tiling, int cluster_unit, int pair)
      : block_(block),
        tiling_(block.launch.tiling),
        unit_(blockIdx.x / tiling.blocks * tiling.cluster_units + cluster_unit),
        step_(block.sweep, min(unit_, tiling.work.units - 1)),
        buffer_(block.sums_stage()),
        pairs_(in_register(
            pair < tiling.turn_pairs && unit_ < tiling.work.units ? block.own_pairs() - pair : 0)),
        tile_row_(in_register(2 * (block.rank() * tiling.block_pairs + pair))),
        first_row_(in_register(blockIdx.y * tiling.tiles * tiling.tile_rows + tile_row_)),
        sums_(in_register(pair * tiling.sums_pitch + cluster_unit * kSumBytes)),
        carried_(in_register(shared_address(tiling.carried_offset) +
                             (pair * tiling.cluster_units + cluster_unit) * sizeof(Pair))),
        operands_(in_register(block.operand(0, 0))) {
#pragma unroll
    for (int gate = 0; gate < Step::kOperands; ++gate) {
      const int byte = (gate * tiling.work.units + unit_) * sizeof(T);
      places_[gate] = in_register(byte / kChunkBytes * tiling.operand.bytes + byte % kChunkBytes);
    }
  }

  struct alignas(16) Pair {
    Carried<Cell> rows[2];
  };

  __device__ Share after(Share share) const {
    const int pair = share.first_pair + tiling_.turn_pairs;
    const bool stays = pair < tiling_.block_pairs;
    const int tile = share.tile + !stays;
    return {tile < tiling_.tiles ? tile : 0, stays ? pair : 0};
  }

  __device__ void each_share(const auto& action) const {
    Share share{};
#pragma unroll 1
    do {
      const Share next = after(share);
      action(share, next.first_pair == 0);
      share = next;
    } while (!share.starts_turn());
  }

  __device__ bool has_pair(Share share) const { return share.first_pair < pairs_; }
  __device__ int row_of(Share share, int half) const {
    return first_row_ + share.tile * tiling_.tile_rows + 2 * share.first_pair + half;
  }
  __device__ bool exists(Share share, int half) const {
    return has_pair(share) && row_of(share, half) < tiling_.work.batch;
  }

  __device__ Pair& carried(Share share) const {
    const int line = share.tile * tiling_.block_pairs + share.first_pair;
    return shared_at<Pair>(carried_ + line * tiling_.cluster_units * sizeof(Pair));
  }

  // A branch costs more than a load, so a row past the batch reads the last one.
  __device__ void fetch(Share share, int time, Inputs (&inputs)[2]) const {
#pragma unroll
    for (int half = 0; half < 2; ++half)
      inputs[half] = step_.fetch({time, min(row_of(share, half), tiling_.work.batch - 1)});
  }

  __device__ void add_partials(Share share, Products (&products)[2]) const {
    constexpr int kTogether = Step::kProducts == 1 ? 8 : 2;  // blocks
    uint32_t line = buffer_.address() + sums_ + share.first_pair * tiling_.sums_pitch;
    int blocks = tiling_.blocks;
#pragma unroll 1
    do {
      float2 pairs[kTogether][Step::kProducts] = {};
#pragma unroll
      for (int at = 0; at < kTogether; ++at, line += tiling_.block_pairs * tiling_.sums_pitch) {
#pragma unroll
        for (int gate = 0; gate < Step::kProducts; ++gate) {
          if (at < blocks)
            pairs[at][gate] = shared_at<float2>(line + gate * tiling_.cluster_units * kSumBytes);
        }
      }
#pragma unroll
      for (int at = 0; at < kTogether * Step::kProducts; ++at) {
        const int gate = at % Step::kProducts;
        products[0][gate] += pairs[at / Step::kProducts][gate].x;
        products[1][gate] += pairs[at / Step::kProducts][gate].y;
      }
      blocks -= kTogether;
    } while (kTogether < kMostBlocks && blocks > 0);
  }

  __device__ void release_sums() {
    __syncwarp();
    if (threadIdx.x % 32 < tiling_.blocks) arrive_in(threadIdx.x % 32, buffer_.emptied());
    buffer_.advance();
  }

  // Stores it in the form that the tensor cores read. A row past the batch affects no other row.
  __device__ void put_operand(Share share, int product, const auto& value_of_half_and_gate) const {
    const int row = tile_row_ + 2 * share.first_pair;
    const unsigned line =
        (2 * share.tile + product % 2) * tiling_.operand_bytes + row * kChunkBytes;
    const auto each_place = [&](const auto& action) {
#pragma unroll
      for (int at = 0; at < 2 * Step::kOperands; ++at) {
        const int half = at % 2, gate = at / 2;
        std::byte* place =
            operands_ + (line + (places_[gate] ^ (row % 8 + half) * 16)) + half * kChunkBytes;
        __builtin_assume(__isGlobal(place));
        action(reinterpret_cast<T*>(place), value_of_half_and_gate(half, gate));
      }
    };
    if constexpr (!std::is_same_v<T, float>) {
      each_place([](T* place, float value) { *place = value; });
    } else if (tiling_.work.arithmetic == Arithmetic::tf32) {
      each_place([](float* place, float value) { *place = Tf32::prepare(value); });
    } else {
      each_place([&](float* place, float value) {
        uint32_t bits = __float_as_uint(value), remainder;
        split(bits, remainder);
        place[0] = __uint_as_float(bits);
        place[tiling_.tile_rows * (kChunkBytes / 4)] = __uint_as_float(remainder);
      });
    }
  }

  // Backward's first turn has no product to take.
  __device__ __forceinline__ void take(Share share, bool ends_tile, int turn, int time,
                                       const Inputs (&inputs)[2]) {
    const bool has_sums = kForward || turn > 0;
    typename Step::Results results[2];
    if (has_sums) buffer_.await_filled();
    if (has_pair(share)) {
      Pair pair = carried(share);
      Products products[2] = {};
      if (has_sums) add_partials(share, products);
#pragma unroll
      for (int half = 0; half < 2; ++half)
        results[half] = step_.take(turn, time, inputs[half], products[half], pair.rows[half]);
      put_operand(share, turn + kForward,
                  [&](int half, int gate) { return results[half].operands[gate]; });
      carried(share) = pair;
    }
    if (ends_tile) {
      block_.published(share.tile).arrive();
      if (has_sums) release_sums();
    }
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      if (exists(share, half)) step_.store(turn, {time, row_of(share, half)}, results[half]);
    }
  }

  __device__ void begin() const {
    const Sweep& sweep = block_.sweep;
    each_share([&](Share share, bool ends_tile) {
      if (has_pair(share)) carried(share) = {};
#pragma unroll 1
      for (int half = 0; half < 2 && exists(share, half); ++half) {
        const State state = initial_state(sweep, kForward, row_of(share, half), unit_);
        carried(share).rows[half].state = state;
        if (kForward && sweep.keeps_gates)
          keep_initial_state(sweep, row_of(share, half), unit_, state);
      }
      if (kForward && has_pair(share))
        put_operand(share, 0, [&](int half, int) { return carried(share).rows[half].state.h; });
      if (kForward && ends_tile) block_.published(share.tile).arrive();
    });
  }

  __device__ void finish() {
    each_share([&](Share share, bool ends_tile) {
      Products products[2] = {};
      if (!kForward) buffer_.await_filled();
      if (!kForward && has_pair(share)) add_partials(share, products);
      if (!kForward && ends_tile) release_sums();
#pragma unroll 1
      for (int half = 0; half < 2 && exists(share, half); ++half) {
        State state = carried(share).rows[half].state;
        if (!kForward) state.h += half == 0 ? products[0][0] : products[1][0];
        write_final_state(block_.sweep, kForward, row_of(share, half), unit_, state);
      }
    });
  }

  const Block& block_;
  const Tiling& tiling_;
  int unit_;
  Step step_;
  Stage buffer_;
  int pairs_;  // that the block has from the thread's first on; 0 for a thread that has no unit
  // The thread's places for the first share.
  int tile_row_, first_row_, sums_;
  uint32_t carried_;
  std::byte* operands_;
  int places_[Step::kOperands];  // in an operand's first row, before the swizzle
};

}  // namespace benchrnn::native::wide
