// The exchange of operands between the blocks of a group, with no barrier and no flag.
//
// Operands take the slots of a ring in global memory by turns. A value is its own flag: an empty
// place holds all ones, a NaN that nobody sends, and a reader fetches until none is left. That is
// one trip through the L2 cache, where a flag would take three.
//
// A block that sends operand n has had all of n - 1, so every block has finished with n - 2, and it
// empties its own places in that slot. A fence every half turn of the ring makes this visible
// before the block sends the operand after which readers look at the slot again.
#pragma once

#include <type_traits>

#include "native/persistent/block.cuh"
#include "native/tries.cuh"

namespace benchrnn::native::persistent {

template <class T>
using Bits = std::conditional_t<sizeof(T) == 2, uint16_t, uint32_t>;
template <class T>
constexpr Bits<T> kEmpty = static_cast<Bits<T>>(~0U);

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

__device__ inline uint4 load_from_ring(const std::byte* from) {
  uint4 piece;
  asm volatile("ld.relaxed.gpu.global.v4.b32 {%0, %1, %2, %3}, [%4];"
               : "=r"(piece.x), "=r"(piece.y), "=r"(piece.z), "=r"(piece.w)
               : "l"(from)
               : "memory");
  return piece;
}

// Subtracting 1 from each field of ~word sets a top bit that was clear only if a field was 0.
template <class T, int kPieces>
__device__ bool has_empty(const uint4 (&pieces)[kPieces]) {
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

// A group's slots, from a given byte of each.
class Slots {
 public:
  __device__ Slots(const Block& block, int byte)
      : first_(in_register(block.ring() + byte)),
        bytes_(in_register(block.tiling.operand_bytes())),
        last_(in_register(block.tiling.ring_slots - 1)) {}

  __device__ std::byte* of(unsigned operand, unsigned offset = 0) const {
    return first_ + ((operand & last_) * bytes_ + offset);
  }
  __device__ bool needs_fence(unsigned turn) const { return (~turn & last_ / 2) == 0; }

 private:
  std::byte* first_;
  int bytes_;
  unsigned last_;
};

// Where a byte of a row lies in an operand.
__device__ inline int place_in_operand(const Tiling& tiling, int row, int byte) {
  return (byte / tiling.run_bytes * tiling.rows + row) * tiling.run_bytes + byte % tiling.run_bytes;
}

// Empties every place, and zeroes what lies past the last row and the depth. The whole grid calls
// this, and must meet before it uses the ring.
template <class T>
__device__ void clear_ring(const Block& block) {
  constexpr int kCount = sizeof(uint4) / sizeof(T);
  using Piece = Pack<Bits<T>, kCount>;
  const Tiling& tiling = block.tiling;
  const int pieces = tiling.operand_bytes() / sizeof(Piece);
  for (int index = blockIdx.x * blockDim.x + threadIdx.x; index < pieces * tiling.ring_slots;
       index += gridDim.x * blockDim.x) {
    const int byte = index % pieces * sizeof(Piece), run = byte / tiling.run_bytes;
    const int first = (run / tiling.rows * tiling.run_bytes + byte % tiling.run_bytes) / sizeof(T);
    const int count = run % tiling.rows < block.own_rows() ? tiling.work.depth() - first : 0;
    reinterpret_cast<Piece*>(block.ring())[index] =
        Piece::of([&](int at) { return at < count ? kEmpty<T> : 0; });
  }
}

}  // namespace benchrnn::native::persistent
