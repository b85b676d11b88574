// The persistent kernel's ring, and how a warp fetches its share of it.
#pragma once

#include "native/persistent/block.cuh"
#include "native/ring.cuh"

namespace benchrnn::native {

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

// Brings a warp's share of a tile from the ring to the warp's own stage in shared memory. A lane
// takes every 32nd piece of 16 bytes, of which there are `bytes` from `source` on.
template <class T>
struct Parcel {
  static constexpr int kStride = 32 * sizeof(uint4);
  static constexpr int kBatch = 4;

  // Through registers, which is quickest for up to kPieces pieces.
  template <int kPieces>
  __device__ void poll() const {
    uint4 pieces[kPieces] = {};
    poll_ring<T>(pieces, [&] {
      each_piece<kPieces>(0,
                          [&](int index, int at) { pieces[index] = load_from_ring(source + at); });
    });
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
      if (attempt == kRingPatience) __trap();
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
      if (!has_empty<T>(pieces)) continue;
      request_batch(first);
      complete = false;
    }
    return complete;
  }
};

}  // namespace benchrnn::native
