// The exchange of operands between the blocks of a group, with no barrier and no flag.
//
// A value is its own flag. An empty place holds all ones, a NaN that nobody sends, and a reader
// fetches until none is left. That is one trip through the L2 cache, where a flag would take three.
//
// A block that sends operand n has had all of n - 1, so every block has finished with n - 2, and it
// empties its own places in that slot. A fence every half turn of the ring makes this visible
// before the block sends the operand after which readers look at the slot again.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace benchrnn::native {

constexpr int kRingPatience = 1 << 24;  // some seconds: a fault must not hang the GPU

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

// Calls `fetch` until it has filled all the pieces.
template <class T, int kPieces>
__device__ __forceinline__ void poll_ring(const uint4 (&pieces)[kPieces], const auto& fetch) {
  for (int attempt = 0;; ++attempt) {
    fetch();
    if (!has_empty<T>(pieces)) return;
    if (attempt == kRingPatience) __trap();
  }
}

}  // namespace benchrnn::native
