// The terms in which the persistent and cluster kernels divide a product among warps.
#pragma once

#include <cstdint>

#include "benchrnn/backend.h"

namespace benchrnn::native {

enum class Arithmetic : uint8_t {
  f16,
  bf16,
  tf32,
  split_tf32,  // f32 accuracy from three tf32 products
  scalar_f32,  // without tensor cores, for tiles of one row
};

constexpr int operand_bytes(Arithmetic arithmetic) {
  return arithmetic == Arithmetic::f16 || arithmetic == Arithmetic::bf16 ? 2 : 4;
}

constexpr int kMultiplyingWarps = 8;
constexpr int kMultiplyingThreads = 32 * kMultiplyingWarps;
constexpr int kMostUpdatingThreads = 256;
constexpr int kMostTileRows = 8;
// A fragment is the weights of 16 columns over a slice, 64 bytes of depth: 8 registers in each
// lane.
constexpr int kFragmentColumns = 16;
constexpr int kSliceBytes = 64;
constexpr int kFragmentBytes = kFragmentColumns * kSliceBytes;
constexpr int kMostWarpFragments = 4;  // side by side in a warp

}  // namespace benchrnn::native
