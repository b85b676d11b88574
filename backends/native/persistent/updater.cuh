// The updating warps: they add the partial sums, apply the cell, and send out the next operand.
// A thread keeps one unit, and takes one row in each turn. Rows count from the group's first. A
// vanilla GRU's step counts as two here.
#pragma once

#include "native/persistent/slots.cuh"
#include "native/turns.cuh"

namespace benchrnn::native {

template <class Math, class Cell, template <class, class, class> class StepOf>
class Updater {
  using T = typename Math::Element;
  using Step = Turns<Cell, T, LoopAddressing, StepOf>;
  using Inputs = typename Step::Inputs;
  using Results = typename Step::Results;
  using Products = typename Step::Products;

 public:
  __device__ explicit Updater(const Block& block)
      : Updater(block, block.tiling, (threadIdx.x - kMultiplyingThreads) % block.tiling.block_units,
                (threadIdx.x - kMultiplyingThreads) / block.tiling.block_units) {}

  __device__ void run() const {
    block_.await_open_ring();
    for (int row = own_row_; row < row_limit_; row += turn_rows_) begin(row);
    meet_at<Barrier::started>();
    if (has_one_tile_) meet_at<Barrier::sums_taken>();
    run_steps();
    finish();
    if (!has_one_tile_) meet_at<Barrier::sums_taken>();
  }

 private:
  __device__ Updater(const Block& block, const Tiling& tiling, int block_unit, int own_row)
      : block_(block),
        unit_(block.first_unit() + block_unit),
        step_(block.sweep, min(unit_, tiling.recurrence.units - 1)),
        slots_(block, 0),
        own_row_(keep(own_row)),
        turn_rows_(keep(tiling.turn_rows)),
        tile_rows_(keep(tiling.tile_rows)),
        row_limit_(
            keep(own_row < tiling.turn_rows && unit_ < tiling.recurrence.units ? block.rows() : 0)),
        first_row_(keep(block.first_row())),
        tile_bytes_(keep(tiling.tile_bytes)),
        staged_(keep(block.is_alone() ? shared_address(tiling.stages_offset) : 0)),
        carried_(keep(shared_address(tiling.carried_offset + block_unit * sizeof(Carried<Cell>)))),
        carried_pitch_(keep(tiling.block_units * static_cast<int>(sizeof(Carried<Cell>)))),
        sums_(keep(block.partial_sum(0, own_row, block_unit * Step::kProducts))),
        sums_pitch_(keep(tiling.sums_pitch * 4)),
        depth_warps_(keep(tiling.depth_warps)),
        has_one_tile_(keep(int{tiling.tiles == 1})) {
#pragma unroll
    for (int index = 0; index < Step::kOperands; ++index) {
      const int byte = (index * tiling.recurrence.units + unit_) * sizeof(T);
      places_[index] = keep((byte / kSliceBytes * tiling.tile_rows + own_row) * kSliceBytes +
                            byte % kSliceBytes);
    }
  }

  // Inputs are read one turn ahead, so that nothing waits for them. Sending comes before storing,
  // which can happen while the operand travels.
  __device__ void run_steps() const {
    const Sweep& sweep = block_.sweep;
    const int steps = keep(block_.products());
    const int group_rows = keep(block_.tiling.tiles * tile_rows_);
    const int time_step = keep(sweep.reversed == Step::kForward ? -1 : 1);
    int time = sweep.time_of(Step::kForward ? 0 : sweep.steps - 1);
    Inputs upcoming{};
    if (own_row_ < row_limit_) upcoming = step_.fetch({time, first_row_ + own_row_});
    upcoming = arrived(upcoming);
    for (int step = 0, turn_row = 0, tile_row = 0, tile_byte = 0; step < steps;) {
      const int row = turn_row + own_row_;
      const Place place{time, first_row_ + row};
      const int own_step = step, operand = step + Step::kForward;
      const bool starts_tile = tile_row == 0;
      const uint32_t sums = sums_ + tile_row * sums_pitch_;
      const int turn_byte = tile_byte + tile_row * kSliceBytes;
      turn_row += turn_rows_;
      tile_row += turn_rows_;
      if (tile_row == tile_rows_) tile_row = 0, tile_byte += tile_bytes_;
      if (turn_row == group_rows)
        turn_row = 0, tile_byte = 0, time += Step::ends_step(step++) ? time_step : 0;

      const Inputs inputs = upcoming;
      if (turn_row + own_row_ < row_limit_ && step < steps) {
        upcoming = step_.fetch({time, first_row_ + turn_row + own_row_});
      }
      Carried<Cell> state{};
      if (row < row_limit_) state = carried(row);
      if (starts_tile) await_sums();
      Results results;
      if (row < row_limit_) {
        Products products;
        add_partial_sums(sums, products);
        results = step_.take(own_step, place.time, inputs, products, state);
        send(operand, turn_byte, results);
      }
      if (tile_row == 0) release_sums();
      if (row < row_limit_) {
        carried(row) = state;
        step_.store(own_step, place, results);
        if (!is_alone()) empty(operand - 2, turn_byte);
      }
      if (turn_row == 0 && slots_.needs_fence(step) && !is_alone()) {
        asm volatile("fence.acq_rel.gpu;" : : : "memory");
      }
    }
  }

  // With one tile the multiplying warps are idle, and wait for the operand: they are released as
  // soon as it is sent. With more they are busy, and are met as late as possible.
  __device__ void await_sums() const {
    if (!has_one_tile_) meet_at<Barrier::sums_taken>();
    meet_at<Barrier::sums_ready>();
  }
  __device__ void release_sums() const {
    if (has_one_tile_) meet_at<Barrier::sums_taken>();
  }

  __device__ bool is_alone() const { return staged_ != 0; }
  __device__ Carried<Cell>& carried(int row) const {
    return shared_at<Carried<Cell>>(carried_ + row * carried_pitch_);
  }

  __device__ void add_partial_sums(uint32_t sums, Products& products) const {
    if (depth_warps_ == 8) return add_partial_sums<8>(sums, products);
    if (depth_warps_ == 1) return add_partial_sums<1>(sums, products);
    depth_warps_ == 4 ? add_partial_sums<4>(sums, products) : add_partial_sums<2>(sums, products);
  }

  template <int kWarps>
  __device__ void add_partial_sums(uint32_t sums, Products& products) const {
    struct alignas(Step::kProducts == 4 ? 16 : 4) Part {
      Products values;
    };
#pragma unroll
    for (int warp = 0; warp < kWarps; ++warp) {
      const Part part = shared_at<Part>(sums + warp * (tile_rows_ * sums_pitch_));
#pragma unroll
      for (int at = 0; at < Step::kProducts; ++at) {
        products[at] = warp == 0 ? part.values[at] : products[at] + part.values[at];
      }
    }
  }

  __device__ void send(int operand, int turn_byte, const Results& results) const {
#pragma unroll
    for (int index = 0; index < Step::kOperands; ++index) {
      const T value = Math::prepare(T(results.operands[index]));
      const int offset = turn_byte + places_[index];
      if (is_alone()) {
        shared_at<T>(staged_ + offset) = value;
      } else {
        send_to_ring(slots_.at(operand, offset), value);
      }
    }
  }

  __device__ void empty(int operand, int turn_byte) const {
#pragma unroll
    for (int index = 0; index < Step::kOperands; ++index) {
      store_in_ring<T>(slots_.at(operand, turn_byte + places_[index]), kEmpty<T>);
    }
  }

  __device__ void begin(int row) const {
    const Sweep& sweep = block_.sweep;
    const State state = initial_state(sweep, Step::kForward, first_row_ + row, unit_);
    carried(row) = {state};
    if (!Step::kForward) return;
    send(0, row / tile_rows_ * tile_bytes_ + (row - own_row_) % tile_rows_ * kSliceBytes,
         {.operands = {state.h}});
    keep_initial_state(sweep, first_row_ + row, unit_, state);
  }

  __device__ void finish() const {
    const Sweep& sweep = block_.sweep;
    for (int first = 0; first < block_.tiling.tiles * tile_rows_; first += tile_rows_) {
      if (!Step::kForward) await_sums();
      for (int turn = 0; turn < tile_rows_ && first + turn + own_row_ < row_limit_;
           turn += turn_rows_) {
        const int row = first + turn + own_row_;
        const State state = carried(row).state;
        Products products{};
        if (!Step::kForward) add_partial_sums(sums_ + turn * sums_pitch_, products);
        write_final_state(sweep, Step::kForward, first_row_ + row, unit_,
                          {Step::kForward ? state.h : state.h + products[0], state.c});
      }
      if (!Step::kForward) release_sums();
    }
  }

  const Block& block_;
  int unit_;
  Step step_;

  Slots slots_;
  int own_row_, turn_rows_, tile_rows_;
  int row_limit_;  // 0 for a thread that has no unit
  int first_row_;
  int tile_bytes_;
  int places_[Step::kOperands];  // of the thread's operands, from a turn's first byte
  uint32_t staged_;              // where operands go when the block is alone
  uint32_t carried_;
  int carried_pitch_;
  uint32_t sums_;
  int sums_pitch_;
  int depth_warps_;
  int has_one_tile_;
};

}  // namespace benchrnn::native
