// Hopper's warpgroup product in tf32: 64 lines of one tile by 32 or 128 of another, 8 terms deep.
//
// A tile in shared memory starts at a multiple of 1024 bytes. It has 128 bytes for each line, whose
// 16-byte pieces are permuted by the line's number.
#pragma once

#include <cstdint>

namespace benchrnn::native {

constexpr int kLineBytes = 128;

__device__ inline int swizzled(int line, int piece) {
  return line * kLineBytes + (piece ^ line % 8) * 16;
}

// Of a tile, from some byte of its first line on.
__device__ inline uint64_t tile_descriptor(uint32_t address) {
  constexpr uint64_t kSwizzle128 = uint64_t{1} << 62;
  constexpr uint64_t kEightLines = uint64_t{8 * kLineBytes / 16} << 32;
  constexpr uint64_t kUnusedStride = uint64_t{1} << 16;
  return kSwizzle128 | kEightLines | kUnusedStride | (address & 0x3FFFF) / 16;
}

#define BENCHRNN_EIGHT(at)                                                          \
  "+f"(sums[at]), "+f"(sums[(at) + 1]), "+f"(sums[(at) + 2]), "+f"(sums[(at) + 3]), \
      "+f"(sums[(at) + 4]), "+f"(sums[(at) + 5]), "+f"(sums[(at) + 6]), "+f"(sums[(at) + 7])

// Lane 4 g + q of warp w gets as sum j line 16 w + g + 8 (j / 2 % 2) of the left tile, by line
// 8 (j / 4) + 2 q + j % 2 of the right.
__device__ inline void warpgroup_multiply(float (&sums)[16], uint64_t left, uint64_t right,
                                          int add) {
  asm volatile(
      "{ .reg .pred add; setp.ne.b32 add, %18, 0; "
      "wgmma.mma_async.sync.aligned.m64n32k8.f32.tf32.tf32 {"
      "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15}, "
      "%16, %17, add, 1, 1; }"
      : BENCHRNN_EIGHT(0), BENCHRNN_EIGHT(8)
      : "l"(left), "l"(right), "r"(add));
}

__device__ inline void warpgroup_multiply(float (&sums)[64], uint64_t left, uint64_t right,
                                          int add) {
  asm volatile(
      "{ .reg .pred add; setp.ne.b32 add, %66, 0; "
      "wgmma.mma_async.sync.aligned.m64n128k8.f32.tf32.tf32 {"
      "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
      "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, "
      "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, "
      "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63}, "
      "%64, %65, add, 1, 1; }"
      : BENCHRNN_EIGHT(0), BENCHRNN_EIGHT(8), BENCHRNN_EIGHT(16), BENCHRNN_EIGHT(24),
        BENCHRNN_EIGHT(32), BENCHRNN_EIGHT(40), BENCHRNN_EIGHT(48), BENCHRNN_EIGHT(56)
      : "l"(left), "l"(right), "r"(add));
}

#undef BENCHRNN_EIGHT

__device__ inline void warpgroup_begin() {
  asm volatile("wgmma.fence.sync.aligned;" : : : "memory");
}
__device__ inline void warpgroup_commit() {
  asm volatile("wgmma.commit_group.sync.aligned;" : : : "memory");
}

template <int kPending>
__device__ void warpgroup_wait_for_all_but() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" : : "n"(kPending) : "memory");
}

template <int kCount>
__device__ void warpgroup_wait(float (&sums)[kCount]) {
  warpgroup_wait_for_all_but<0>();
#pragma unroll
  for (float& sum : sums) asm volatile("" : "+f"(sum) : : "memory");
}

// Between ordinary stores to a tile and the barrier before its product.
__device__ inline void publish_tiles() {
  asm volatile("fence.proxy.async.shared::cta;" : : : "memory");
}

}  // namespace benchrnn::native
