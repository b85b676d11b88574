// The updating warps: they add the partial sums, apply the cell, and send the next operand.
// A thread has one unit of one row. A thread that has none repeats another's work.
#pragma once

#include "native/persistent/ring.cuh"
#include "native/turns.cuh"

namespace benchrnn::native::persistent {

template <class Math, class Cell, template <class, class, class> class StepOf>
class Updater {
  using T = typename Math::Element;
  using Step = Turns<Cell, T, RowAddressing, StepOf>;
  using Products = typename Step::Products;
  static constexpr bool kForward = Step::kForward;

 public:
  __device__ explicit Updater(const Block& block)
      : Updater(block, block.tiling, (threadIdx.x - kMultiplyingThreads) / block.tiling.block_units,
                (threadIdx.x - kMultiplyingThreads) % block.tiling.block_units) {}

  // Inputs are read a turn ahead. Whatever the next product does not need comes after the operand.
  __device__ __forceinline__ void run() const {
    const Sweep& sweep = block_.sweep;
    const int time_step = in_register(sweep.reversed == kForward ? -1 : 1);
    int time = sweep.time_of(kForward ? 0 : sweep.steps - 1);
    Carried<Cell> carried{initial_state(sweep, kForward, row_, unit_)};
    auto upcoming = await_loads(step_.fetch({time}));
    block_.await_cleared_ring();
    if (kForward) send(0, {.operands = {carried.state.h}});
    if (kForward && exists_ && sweep.keeps_gates)
      keep_initial_state(sweep, row_, unit_, carried.state);
#pragma unroll 1
    for (int turn = 0; turn < turns_; ++turn) {
      const auto inputs = upcoming;
      const int next_time = time + (Step::ends_step(turn) && turn + 1 < turns_ ? time_step : 0);
      const int operand = turn + kForward;
      upcoming = step_.fetch({next_time});
      Sums sums = operand > 0 ? take_sums() : Sums{};
      const auto results = step_.take(turn, time, inputs, sums.values, carried);
      send(operand, results);
      if (exists_) step_.store(turn, {time}, results);
#pragma unroll
      for (int gate = 0; gate < Step::kOperands && exists_; ++gate)
        store_in_ring<T>(slots_.of(operand - 2, places_[gate]), kEmpty<T>);
      if (slots_.needs_fence(turn)) asm volatile("fence.acq_rel.gpu;" : : : "memory");
      time = next_time;
    }
    if (!kForward) carried.state.h += take_sums().values[0];
    if (exists_) write_final_state(sweep, kForward, row_, unit_, carried.state);
  }

 private:
  __device__ Updater(const Block& block, const Tiling& tiling, int group_row, int block_unit)
      : block_(block),
        row_(block.first_row() + min(group_row, block.own_rows() - 1)),
        unit_(min(block.first_unit() + block_unit, tiling.work.units - 1)),
        exists_(in_register(
            int{group_row < block.own_rows() && block.first_unit() + block_unit == unit_})),
        turns_(in_register(block.products())),
        depth_warps_(in_register(tiling.depth_warps)),
        sums_(in_register(
            block.partial_sum(0, row_ - block.first_row(), block_unit * Step::kProducts))),
        warp_pitch_(in_register(tiling.rows * tiling.sums_pitch * 4)),
        slots_(block, 0),
        step_(block.sweep, unit_, row_) {
#pragma unroll
    for (int gate = 0; gate < Step::kOperands; ++gate) {
      const int byte = (gate * tiling.work.units + unit_) * sizeof(T);
      places_[gate] = in_register(place_in_operand(tiling, group_row, byte));
    }
  }

  __device__ void send(int operand, const typename Step::Results& results) const {
#pragma unroll
    for (int gate = 0; gate < Step::kOperands && exists_; ++gate)
      send_to_ring(slots_.of(operand, places_[gate]), Math::prepare(T(results.operands[gate])));
    if (operand < turns_) sync_block();
  }

  struct alignas(Step::kProducts == 4 ? 16 : 4) Sums {
    Products values;
  };

  // Adds the sums of that many warps, from `address` on, in pairs.
  template <int kWarps>
  __device__ __forceinline__ Sums add_partial_sums(uint32_t address) const {
    if constexpr (kWarps == 1) {
      return shared_at<Sums>(address);
    } else {
      Sums sums = add_partial_sums<kWarps / 2>(address);
      const Sums others = add_partial_sums<kWarps / 2>(address + kWarps / 2 * warp_pitch_);
#pragma unroll
      for (int at = 0; at < Step::kProducts; ++at) sums.values[at] += others.values[at];
      return sums;
    }
  }

  __device__ __forceinline__ Sums take_sums() const {
    sync_block();
    if (depth_warps_ == 8) return add_partial_sums<8>(sums_);
    if (depth_warps_ == 4) return add_partial_sums<4>(sums_);
    return depth_warps_ == 2 ? add_partial_sums<2>(sums_) : add_partial_sums<1>(sums_);
  }

  const Block& block_;
  int row_, unit_;
  int exists_;
  int turns_;
  int depth_warps_;
  uint32_t sums_;
  int warp_pitch_;  // bytes from one warp's partial sums to the next's
  Slots slots_;
  int places_[Step::kOperands];  // of the thread's values in an operand
  Step step_;
};

}  // namespace benchrnn::native::persistent
