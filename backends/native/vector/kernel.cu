#include "native/vector/kernel.hpp"

#include <cooperative_groups.h>

#include <algorithm>

#include "native/launch.cuh"
#include "native/ring.cuh"
#include "native/turns.cuh"

namespace benchrnn::native::vector {
namespace {

struct Launch {
  Sweep sweeps[2];
  Tiling tiling;
  std::byte* ring;
};

constexpr int kPieceBytes = sizeof(uint4);

// By row, warp, unit and gate.
using PartialSums = float[kMostRows][kMultiplyingWarps][kUnits][4];

// The grid is blocks by directions. An operand in the ring has every run's first piece of 16 bytes,
// and then in f32 every run's second.
struct Block {
  __device__ int products() const { return sweep.steps * tiling.products; }
  __device__ std::byte* slots(int row) const {
    return ring + (blockIdx.y * tiling.batch + row) * kRingSlots * tiling.operand_bytes();
  }
  // Every warp calls this once, when it has read what it can without the ring.
  __device__ void await_open_ring() const {
    __syncwarp();
    cooperative_groups::this_grid().barrier_wait(Arrival{arrival});
  }

  using Arrival = cooperative_groups::grid_group::arrival_token;
  const Tiling& tiling;
  const Sweep& sweep;
  std::byte* ring;
  PartialSums& sums;
  Arrival arrival;
};

// The two kinds of warp take turns. There is nothing to fetch before the block has sent its own
// operands, and a fetch that starts then is the likeliest to find everything.
__device__ void take_turns() {
  __syncwarp();
  asm volatile("bar.sync 1, %0;" : : "r"(blockDim.x) : "memory");
}

// A lane's column c is unit c xor the lane's own. Each round of shuffles then halves its sums
// without a choice of registers, and it ends with the sum of its own unit.
template <class T>
class Multiplier {
  static constexpr int kPieces = kUnits * sizeof(T) / kPieceBytes;  // of a run
  using Piece = Pack<T, kUnits / kPieces>;
  using Square = float[kUnits][kUnits];  // by term and column

 public:
  __device__ explicit Multiplier(const Block& block)
      : block_(block),
        lanes_(keep(block.tiling.depth_lanes())),
        gate_(threadIdx.x % 32 / lanes_),
        first_run_(threadIdx.x / 32 * lanes_ + threadIdx.x % lanes_) {
#pragma unroll
    for (int at = 0; at < kThreadRuns; ++at) read_weights(run_of(at), weights_[at]);
  }

  __device__ __forceinline__ void run() const {
    const Tiling& tiling = block_.tiling;
    const int products = keep(block_.products()), rows = keep(tiling.batch);
    const int runs = keep(tiling.runs()), bytes = keep(tiling.operand_bytes());
    const std::byte* first = keep(block_.slots(0) + first_run_ * kPieceBytes);
    const bool has_second = keep(int{kMultiplyingWarps * lanes_ < runs});
    block_.await_open_ring();
#pragma unroll 1
    for (int product = 0, row = 0; product < products;) {
      uint4 pieces[kThreadRuns * kPieces] = {};
      const std::byte* operand = first + (row * kRingSlots + product % kRingSlots) * bytes;
      if (row == 0) take_turns();
      poll_ring<T>(pieces, [&] {
#pragma unroll
        for (int at = 0; at < kThreadRuns * kPieces; ++at) {
          const int place = at / kPieces * kMultiplyingWarps * lanes_ + at % kPieces * runs;
          if (run_of(at / kPieces) < runs)
            pieces[at] = load_from_ring(operand + place * kPieceBytes);
        }
      });
      __syncwarp();
      float sums[kUnits] = {};
      multiply(pieces, weights_[0], sums);
      if (has_second) multiply(pieces + kPieces, weights_[1], sums);
      block_.sums[row][threadIdx.x / 32][threadIdx.x % kUnits][threadIdx.x % 32 / kUnits] =
          add_lanes(sums);
      if (++row < rows) continue;
      take_turns();
      row = 0, ++product;
    }
  }

 private:
  __device__ int run_of(int at) const { return first_run_ + at * kMultiplyingWarps * lanes_; }

  __device__ __forceinline__ static void multiply(const uint4* pieces, const Square& weights,
                                                  float (&sums)[kUnits]) {
    Piece terms[kPieces];
    memcpy(terms, pieces, sizeof terms);
#pragma unroll
    for (int at = 0; at < kUnits * kUnits; ++at) {
      const int term = at / kUnits, column = at % kUnits;
      sums[column] +=
          terms[term * kPieces / kUnits][term % (kUnits / kPieces)] * weights[term][column];
    }
  }

  // Over 8 lanes. The updating warp takes the four results as gates, or adds them.
  __device__ __forceinline__ static float add_lanes(float (&sums)[kUnits]) {
#pragma unroll
    for (int half = kUnits / 2; half > 0; half /= 2) {
#pragma unroll
      for (int at = 0; at < half; ++at) sums[at] += __shfl_xor_sync(~0U, sums[at + half], half);
    }
    return sums[0];
  }

  // The lines are the matrix's inputs, which are the terms in forward and the columns in backward.
  __device__ __forceinline__ void read_weights(int run, Square& square) const {
    const Tiling& tiling = block_.tiling;
    const View& matrix = block_.sweep.weights_iter;
    const bool is_forward = tiling.pass == BENCHRNN_FORWARD;
    const int own = blockIdx.x * kUnits, other = run % tiling.blocks() * kUnits;
    const int gate = is_forward ? gate_ : run / tiling.blocks();
    const int input = is_forward ? other : own, unit = is_forward ? own : other;
    const T* corner = reinterpret_cast<const T*>(matrix.data) +
                      cuda::offset_of(matrix, 0, input, gate * tiling.units + unit);
    const bool along_inputs = matrix.strides[1] == 1;
    const bool exists = run < tiling.runs() && gate < tiling.gates;
    const int lines = exists ? tiling.units - (along_inputs ? unit : input) : 0;
    const int length = tiling.units - (along_inputs ? input : unit);
    const int64_t pitch = matrix.strides[along_inputs ? 2 : 1];
    Piece pieces[kUnits][kPieces];
    const bool is_whole =
        lines >= kUnits && length >= kUnits &&
        (reinterpret_cast<uint64_t>(corner) | pitch * sizeof(T)) % kPieceBytes == 0;
    const auto read_all = [&](const auto& read_one) {
#pragma unroll
      for (int at = 0; at < kUnits * kPieces; ++at) {
        const int line = at / kPieces, first = at % kPieces * (kUnits / kPieces);
        pieces[line][at % kPieces] =
            read_one(corner + line * pitch + first, line < lines ? length - first : 0);
      }
    };
    if (is_whole) {
      read_all([](const T* first, int) { return *reinterpret_cast<const Piece*>(first); });
    } else {
      read_all([](const T* first, int count) {
        return Piece::of([&](int at) { return at < count ? first[at] : T{}; });
      });
    }
    const auto at = [&](int line, int index) {
      return pieces[line][index * kPieces / kUnits][index % (kUnits / kPieces)];
    };
#pragma unroll
    for (int term = 0; term < kUnits; ++term) {
      float (&columns)[kUnits] = square[term];
#pragma unroll
      for (int column = 0; column < kUnits; ++column)
        columns[column] = along_inputs == is_forward ? at(column, term) : at(term, column);
#pragma unroll
      for (int pair = 0; pair < 3 * kUnits; ++pair) {
        const int bit = 1 << pair / kUnits, low = pair % kUnits;
        if ((low & bit) != 0) continue;
        const float first = columns[low], second = columns[low + bit];
        const bool swaps = (threadIdx.x & bit) != 0;
        columns[low] = swaps ? second : first, columns[low + bit] = swaps ? first : second;
      }
    }
  }

  const Block& block_;
  int lanes_, gate_, first_run_;
  Square weights_[kThreadRuns];
};

// A warp takes one row. Each of its first 8 lanes has a unit, and the others repeat their work.
template <class Cell, class T, template <class, class, class> class StepOf>
class Updater {
  using Step = Turns<Cell, T, RowAddressing, StepOf>;
  using Products = typename Step::Products;
  static constexpr bool kForward = Step::kForward;
  static constexpr int kPieceUnits = kPieceBytes / sizeof(T);

 public:
  __device__ explicit Updater(const Block& block)
      : block_(block),
        row_(held(threadIdx.x / 32 - kMultiplyingWarps)),
        unit_(blockIdx.x * kUnits + threadIdx.x % kUnits),
        sends_(keep(int{threadIdx.x % 32 < kUnits})),
        exists_(keep(int{sends_ && unit_ < block.tiling.units})),
        products_(keep(block.products())),
        operand_bytes_(keep(block.tiling.operand_bytes())),
        gate_bytes_(keep(block.tiling.blocks() * kPieceBytes)),
        place_(
            keep(block.slots(row_) +
                 (unit_ % kUnits / kPieceUnits * block.tiling.runs() + blockIdx.x) * kPieceBytes +
                 unit_ % kPieceUnits * sizeof(T))),
        step_(block.sweep, min(unit_, block.tiling.units - 1), row_) {}

  // Inputs are read a turn ahead. Whatever the next product does not need comes after the operand.
  __device__ __forceinline__ void run() const {
    const Sweep& sweep = block_.sweep;
    const int turns = products_;
    const int time_step = keep(sweep.reversed == kForward ? -1 : 1);
    int time = sweep.time_of(kForward ? 0 : sweep.steps - 1);
    Carried<Cell> carried{exists_ ? initial_state(sweep, kForward, row_, unit_) : State{}};
    auto upcoming = arrived(step_.fetch({time}));
    block_.await_open_ring();
    if (kForward) send(0, {.operands = {carried.state.h}});
    if (kForward && exists_ && sweep.keeps_gates)
      keep_initial_state(sweep, row_, unit_, carried.state);
#pragma unroll 1
    for (int turn = 0; turn < turns; ++turn) {
      const auto inputs = upcoming;
      const int next_time = time + (Step::ends_step(turn) && turn + 1 < turns ? time_step : 0);
      const int operand = turn + kForward;
      upcoming = step_.fetch({next_time});
      Products products = {};
      if (operand > 0) take_sums(products);
      const auto results = step_.take(turn, time, inputs, products, carried);
      send(operand, results);
      if (exists_) step_.store(turn, {time}, results);
#pragma unroll
      for (int gate = 0; gate < Step::kOperands && sends_; ++gate)
        store_in_ring<T>(place_of(operand + kRingSlots - 2, gate), kEmpty<T>);
      if (turn % (kRingSlots / 2) == 0) asm volatile("fence.acq_rel.gpu;" : : : "memory");
      time = next_time;
    }
    if (!kForward) {
      Products products;
      take_sums(products);
      carried.state.h += products[0];
    }
    if (exists_) write_final_state(sweep, kForward, row_, unit_, carried.state);
  }

 private:
  __device__ std::byte* place_of(unsigned operand, int gate) const {
    return place_ + (operand % kRingSlots * operand_bytes_ + gate * gate_bytes_);
  }

  __device__ void send(int operand, const typename Step::Results& results) const {
#pragma unroll
    for (int gate = 0; gate < Step::kOperands && sends_; ++gate)
      send_to_ring(place_of(operand, gate), T(exists_ ? results.operands[gate] : 0));
    if (operand < products_) take_turns();
  }

  __device__ void take_sums(Products& products) const {
    take_turns();
    Pack<float, 4> terms[kMultiplyingWarps];
#pragma unroll
    for (int warp = 0; warp < kMultiplyingWarps; ++warp)
      terms[warp] =
          reinterpret_cast<const Pack<float, 4>&>(block_.sums[row_][warp][threadIdx.x % kUnits]);
    const auto sum = [&](int slot) {
      const auto pair = [&](int warp) { return terms[warp][slot] + terms[warp + 1][slot]; };
      return (pair(0) + pair(2)) + (pair(4) + pair(6));
    };
#pragma unroll
    for (int gate = 0; gate < Step::kProducts; ++gate)
      products[gate] = Step::kProducts == 1 ? (sum(0) + sum(1)) + (sum(2) + sum(3)) : sum(gate);
  }

  const Block& block_;
  int row_, unit_;
  int sends_, exists_;
  int products_;
  int operand_bytes_, gate_bytes_;
  std::byte* place_;  // of the thread's first gate in the first slot
  Step step_;
};

template <class T, template <class, class, class> class Step>
__device__ __forceinline__ void update(const Block& block) {
  with_cell(block.sweep.cell, [&]<class Cell>(Cell) { Updater<Cell, T, Step>(block).run(); });
}

template <class T>
__global__ void __launch_bounds__(kMultiplyingThreads + 32 * kMostRows, 1)
    vector_kernel(const __grid_constant__ Launch launch) {
  __shared__ __align__(16) PartialSums sums;
  const Tiling& tiling = launch.tiling;
  Block block{tiling, launch.sweeps[blockIdx.y], launch.ring, sums};
  for (int at = blockIdx.x * blockDim.x + threadIdx.x;
       at < tiling.batch * kRingSlots * tiling.operand_bytes() / kPieceBytes;
       at += gridDim.x * blockDim.x)
    reinterpret_cast<uint4*>(block.slots(0))[at] = {~0U, ~0U, ~0U, ~0U};
  block.arrival = cooperative_groups::this_grid().barrier_arrive();
  if (threadIdx.x < kMultiplyingThreads) return Multiplier<T>(block).run();
  tiling.pass == BENCHRNN_FORWARD ? update<T, ForwardStep>(block) : update<T, BackwardStep>(block);
}

}  // namespace

// A cooperative launch fails unless all its blocks are resident, so no wait can deadlock.
void run(std::span<const Sweep> sweeps, const Tiling& tiling, std::byte* ring,
         cudaStream_t stream) {
  Launch launch{.tiling = tiling, .ring = ring};
  std::ranges::copy(sweeps, launch.sweeps);
  cudaLaunchAttribute cooperative{.id = cudaLaunchAttributeCooperative};
  cooperative.val.cooperative = 1;
  const cudaLaunchConfig_t config{.gridDim = dim3(tiling.blocks(), sweeps.size()),
                                  .blockDim = dim3(kMultiplyingThreads + 32 * tiling.batch),
                                  .stream = stream,
                                  .attrs = &cooperative,
                                  .numAttrs = 1};
  with_type(sweeps[0].gates.type, [&]<class T>(T) {
    cuda::check(cudaLaunchKernelEx(&config, vector_kernel<T>, launch),
                "launching the vector kernel");
  });
}

}  // namespace benchrnn::native::vector
