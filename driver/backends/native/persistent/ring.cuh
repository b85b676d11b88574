// The exchange of operands between the blocks of a group, with no barrier and no flag.
//
// A value is its own flag. An empty place holds all ones, a NaN that nobody sends, and a reader
// fetches until none is left. That is one trip through the L2 cache, where a flag would take three.
//
// A block that sends operand n has had all of n - 1, so every block has finished with n - 2, and it
// empties its own places in that slot. A fence every kFenceSteps steps makes this visible before
// the block sends the operand after which readers look at the slot again.
#pragma once

#include <cooperative_groups.h>

#include "native/persistent/block.cuh"

namespace benchrnn::native {

constexpr int kFenceSteps = 4;
static_assert(kFenceSteps <= kRingSlots - 3);

template <class T>
using Bits = std::conditional_t<sizeof(T) == 2, uint16_t, uint32_t>;
template <class T>
constexpr Bits<T> kEmpty = static_cast<Bits<T>>(~0U);

// Empties every place, and zeroes the rows' padding. The whole grid calls this.
template <class T>
__device__ void open_ring(const Block& block) {
  const Recurrence& recurrence = block.tiling.recurrence;
  const cooperative_groups::grid_group grid = cooperative_groups::this_grid();
  const int pitch = block.tiling.operand_pitch / sizeof(T);
  const int rows = kRingSlots * recurrence.directions * recurrence.batch;
  for (int row = grid.block_rank(); row < rows; row += grid.num_blocks()) {
    Bits<T>* places = reinterpret_cast<Bits<T>*>(block.launch.ring) + int64_t{row} * pitch;
    for (int at = threadIdx.x; at < pitch; at += blockDim.x) {
      places[at] = at < recurrence.depth ? kEmpty<T> : 0;
    }
  }
  grid.sync();
}

// A group's slots, from a given byte of each. A slot has the rows' pitch in shared memory.
class Slots {
 public:
  __device__ Slots(const Block& block, int byte)
      : bytes_(keep(block.rows() * block.tiling.operand_pitch)) {
    const int64_t rows_before = blockIdx.z * block.tiling.recurrence.batch + block.first_row();
    first_ = keep(block.launch.ring + rows_before * kRingSlots * block.tiling.operand_pitch + byte);
  }

  __device__ std::byte* at(int operand, unsigned offset) const {
    return first_ + (static_cast<unsigned>(operand) % kRingSlots * bytes_ + offset);
  }
  __device__ int bytes() const { return bytes_; }

 private:
  int bytes_;
  std::byte* first_;
};

template <class T>
__device__ void store_in_ring(std::byte* place, Bits<T> bits) {
  if constexpr (sizeof(T) == 2) {
    asm volatile("st.relaxed.gpu.global.b16 [%0], %1;" : : "l"(place), "h"(bits) : "memory");
  } else {
    asm volatile("st.relaxed.gpu.global.b32 [%0], %1;" : : "l"(place), "r"(bits) : "memory");
  }
}

template <class T>
__device__ void send_to_ring(std::byte* place, T value) {
  Bits<T> bits;
  memcpy(&bits, &value, sizeof bits);
  store_in_ring<T>(place, bits == kEmpty<T> ? kEmpty<T> >> 1 : bits);
}

// Brings tiles from the ring to shared memory. Each multiplying thread takes every 256th piece of
// 16 bytes, of which there are `bytes` from `source` on.
template <class T>
struct Parcel {
  static constexpr int kStride = kMultiplyingThreads * sizeof(uint4);
  static constexpr int kBatch = 4;
  static constexpr int kPatience = 1 << 24;  // some seconds: a fault must not hang the GPU

  // Through registers, which is quickest for up to kPieces pieces.
  template <int kPieces>
  __device__ void poll() const {
    uint4 pieces[kPieces] = {};
    for (int attempt = 0;; ++attempt) {
      each_piece<kPieces>(0, [&](int index, int at) { pieces[index] = load(source + at); });
      if (!has_empty(pieces)) break;
      if (attempt == kPatience) __trap();
    }
    each_piece<kPieces>(0,
                        [&](int index, int at) { shared_at<uint4>(stage + at) = pieces[index]; });
  }

  // Starts a copy in the background.
  __device__ void request() const {
#pragma unroll 1
    for (int first = 0; first < bytes; first += kBatch * kStride) request_batch(first);
  }

  __device__ void await() const {
    for (int attempt = 0; !renew_requests(); ++attempt) {
      if (attempt == kPatience) __trap();
    }
  }

  const std::byte* source;
  uint32_t stage;
  int bytes;

 private:
  template <int kPieces, class Action>
  __device__ void each_piece(int first, const Action& action) const {
#pragma unroll
    for (int index = 0; index < kPieces; ++index) {
      if (index * kStride < bytes - first) action(index, first + index * kStride);
    }
  }

  // .cg reads the L2 cache, which all multiprocessors share.
  __device__ void request_batch(int first) const {
    each_piece<kBatch>(first, [&](int, int at) {
      asm volatile("cp.async.cg.shared.global [%0], [%1], 16;"
                   :
                   : "r"(stage + at), "l"(source + at)
                   : "memory");
    });
  }

  // Returns whether everything had arrived.
  __device__ bool renew_requests() const {
    asm volatile("cp.async.wait_all;" : : : "memory");
    bool complete = true;
#pragma unroll 1
    for (int first = 0; first < bytes; first += kBatch * kStride) {
      uint4 pieces[kBatch] = {};
      each_piece<kBatch>(first,
                         [&](int index, int at) { pieces[index] = shared_at<uint4>(stage + at); });
      if (!has_empty(pieces)) continue;
      request_batch(first);
      complete = false;
    }
    return complete;
  }

  __device__ static uint4 load(const std::byte* from) {
    uint4 piece;
    asm volatile("ld.relaxed.gpu.global.v4.b32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(piece.x), "=r"(piece.y), "=r"(piece.z), "=r"(piece.w)
                 : "l"(from)
                 : "memory");
    return piece;
  }

  // Subtracting 1 from each field of ~word sets a top bit that was clear only if a field was 0.
  template <int kPieces>
  __device__ static bool has_empty(const uint4 (&pieces)[kPieces]) {
    constexpr uint32_t kOnes = sizeof(T) == 2 ? 0x00010001 : 1;
    constexpr uint32_t kTops = sizeof(T) == 2 ? 0x80008000 : 0x80000000;
    const auto test = [](uint32_t word) { return (~word - kOnes) & word; };
    uint32_t found = 0;
#pragma unroll
    for (const uint4& piece : pieces) {
      found |= test(piece.x) | test(piece.y) | test(piece.z) | test(piece.w);
    }
    return (found & kTops) != 0;
  }
};

}  // namespace benchrnn::native
