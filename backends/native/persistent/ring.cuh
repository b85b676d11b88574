// The exchange of operands between the blocks of a group, with no barrier and no flag.
//
// A value is its own flag. An empty place holds all ones, a NaN that nobody sends, and a reader
// fetches until none is left. That is one trip through the L2 cache, where a flag would take three.
//
// A block that sends operand n has had all of n - 1, so every block has finished with n - 2, and it
// empties its own places in that slot. A fence every half turn of the ring makes this visible
// before the block sends the operand after which readers look at the slot again.
#pragma once

#include "native/persistent/block.cuh"

namespace benchrnn::native {

template <class T>
using Bits = std::conditional_t<sizeof(T) == 2, uint16_t, uint32_t>;
template <class T>
constexpr Bits<T> kEmpty = static_cast<Bits<T>>(~0U);

// A group's slots, from a given byte of each. A slot holds one operand, tile after tile.
class Slots {
 public:
  __device__ Slots(const Block& block, int byte)
      : last_slot_(keep(block.tiling.ring_slots - 1)),
        bytes_(keep(block.tiling.tiles * block.tiling.tile_bytes)),
        first_(
            keep(block.launch.ring +
                 int64_t{blockIdx.z * gridDim.y + blockIdx.y} * block.tiling.ring_slots * bytes_ +
                 byte)) {}

  __device__ std::byte* at(int operand, unsigned offset) const {
    return first_ + ((operand & last_slot_) * bytes_ + offset);
  }
  __device__ int bytes() const { return bytes_; }
  __device__ bool needs_fence(int step) const { return (step & last_slot_ / 2) == 0; }

 private:
  unsigned last_slot_;
  int bytes_;
  std::byte* first_;
};

// Empties every place, and zeroes what lies past the last row and the depth. The whole grid calls
// this, and must meet before it uses the ring.
template <class T>
__device__ void open_ring(const Block& block) {
  constexpr int kCount = sizeof(uint4) / sizeof(T);
  const Tiling& tiling = block.tiling;
  const Slots slots(block, 0);
  const int pieces = slots.bytes() / sizeof(uint4);
  for (int index = blockIdx.x * blockDim.x + threadIdx.x; index < pieces * tiling.ring_slots;
       index += gridDim.x * blockDim.x) {
    const int byte = index % pieces * sizeof(uint4);
    const int line = byte % tiling.tile_bytes / kSliceBytes;
    const int row = byte / tiling.tile_bytes * tiling.tile_rows + line % tiling.tile_rows;
    const int first = (line / tiling.tile_rows * kSliceBytes + byte % kSliceBytes) / sizeof(T);
    alignas(uint4) Bits<T> piece[kCount];
#pragma unroll
    for (int at = 0; at < kCount; ++at) {
      piece[at] = row < block.rows() && first + at < tiling.recurrence.depth ? kEmpty<T> : 0;
    }
    *reinterpret_cast<uint4*>(slots.at(index / pieces, byte)) =
        *reinterpret_cast<const uint4*>(piece);
  }
}

template <class T>
__device__ void store_in_ring(std::byte* place, Bits<T> bits) {
  // NOLINTNEXTLINE(bugprone-branch-clone): it does not read the assembly.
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

// Brings a warp's share of a tile from the ring to the warp's own stage in shared memory. A lane
// takes every 32nd piece of 16 bytes, of which there are `bytes` from `source` on.
template <class T>
struct Parcel {
  static constexpr int kStride = 32 * sizeof(uint4);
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
    __syncwarp();
  }

  // Starts a copy in the background.
  __device__ void request() const {
    int first = 0;
#pragma unroll 1
    for (; first + (kBatch - 1) * kStride < bytes; first += kBatch * kStride) {
#pragma unroll
      for (int index = 0; index < kBatch; ++index) request_piece(first + index * kStride);
    }
    if (first < bytes) request_batch(first);
  }

  // Returns when the copy has ended, whatever it has brought.
  __device__ static void accept() {
    asm volatile("cp.async.wait_all;" : : : "memory");
    __syncwarp();
  }

  // Returns when the copy has brought every value.
  __device__ void await() const {
    for (int attempt = 0; !renew_requests(); ++attempt) {
      if (attempt == kPatience) __trap();
    }
    __syncwarp();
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
  __device__ void request_piece(int at) const {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;"
                 :
                 : "r"(stage + at), "l"(source + at)
                 : "memory");
  }

  __device__ void request_batch(int first) const {
    each_piece<kBatch>(first, [&](int, int at) { request_piece(at); });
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
