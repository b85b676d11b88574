// Hopper's warpgroup product: 64 lines of one tile by 16 to 256 of another.
//
// A tile in shared memory starts at a multiple of 1024 bytes. It has 128 bytes for each line, whose
// 16-byte pieces are permuted by the line's number.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>
#include <type_traits>

#include "native/split.cuh"

namespace benchrnn::native {

constexpr int kLineBytes = 128;
constexpr int kLineSlices = kLineBytes / 32;  // one for each instruction

__device__ inline int swizzled(int line, int piece) {
  return line * kLineBytes + (piece ^ line % 8) * 16;
}

// Describes a tile to the tensor cores. `address` may be any slice of its first line.
__device__ inline uint64_t tile_descriptor(uint32_t address) {
  constexpr uint64_t kSwizzle128 = uint64_t{1} << 62;
  constexpr uint64_t kEightLines = uint64_t{8 * kLineBytes / 16} << 32;
  constexpr uint64_t kUnusedStride = uint64_t{1} << 16;
  return kSwizzle128 | kEightLines | kUnusedStride | (address & 0x3FFFF) / 16;
}

template <class T>
using Sum = std::conditional_t<sizeof(T) == 1, int32_t, float>;

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are numbers, types and constraints.
// The sums are the first operands of an instruction for so many columns. The others follow them.
#define BENCHRNN_SUMS_16 "%0, %1, %2, %3, %4, %5, %6, %7"
#define BENCHRNN_SUMS_32 BENCHRNN_SUMS_16 ", %8, %9, %10, %11, %12, %13, %14, %15"
#define BENCHRNN_SUMS_64 \
  BENCHRNN_SUMS_32       \
  ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define BENCHRNN_SUMS_128                                                              \
  BENCHRNN_SUMS_64                                                                     \
  ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, " \
  "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define BENCHRNN_SUMS_192                                                              \
  BENCHRNN_SUMS_128                                                                    \
  ", %64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, " \
  "%80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95"
#define BENCHRNN_SUMS_256                                                                \
  BENCHRNN_SUMS_192                                                                      \
  ", %96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, "   \
  "%110, %111, %112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, " \
  "%124, %125, %126, %127"
#define BENCHRNN_4(kind, at) \
  kind(sums[at]), kind(sums[at + 1]), kind(sums[at + 2]), kind(sums[at + 3])
#define BENCHRNN_16(kind, at) BENCHRNN_4(kind, at), BENCHRNN_4(kind, at + 4)
#define BENCHRNN_32(kind, at) BENCHRNN_16(kind, at), BENCHRNN_16(kind, at + 8)
#define BENCHRNN_64(kind, at) BENCHRNN_32(kind, at), BENCHRNN_32(kind, at + 16)
#define BENCHRNN_128(kind, at) BENCHRNN_64(kind, at), BENCHRNN_64(kind, at + 32)
#define BENCHRNN_192(kind, at) BENCHRNN_128(kind, at), BENCHRNN_64(kind, at + 64)
#define BENCHRNN_256(kind, at) BENCHRNN_128(kind, at), BENCHRNN_128(kind, at + 64)
#define BENCHRNN_WGMMA(columns, add, matrices, kind, depth_and_types, options, ...) \
  if constexpr (kColumns == columns)                                                \
  asm volatile("{ .reg .pred add; setp.ne.b32 add, " add                            \
               ", 0; "                                                              \
               "wgmma.mma_async.sync.aligned.m64n" #columns depth_and_types         \
               " {" BENCHRNN_SUMS_##columns "}, " matrices ", add" options "; }"    \
               : BENCHRNN_##columns(kind, 0)                                        \
               : __VA_ARGS__)
#define BENCHRNN_FROM_TILES(Element, ...)                                                    \
  if constexpr (std::is_same_v<T, Element>) {                                                \
    BENCHRNN_WGMMA(16, "%10", "%8, %9", __VA_ARGS__, "l"(left), "l"(right), "r"(add));       \
    BENCHRNN_WGMMA(32, "%18", "%16, %17", __VA_ARGS__, "l"(left), "l"(right), "r"(add));     \
    BENCHRNN_WGMMA(64, "%34", "%32, %33", __VA_ARGS__, "l"(left), "l"(right), "r"(add));     \
    BENCHRNN_WGMMA(128, "%66", "%64, %65", __VA_ARGS__, "l"(left), "l"(right), "r"(add));    \
    BENCHRNN_WGMMA(192, "%98", "%96, %97", __VA_ARGS__, "l"(left), "l"(right), "r"(add));    \
    BENCHRNN_WGMMA(256, "%130", "%128, %129", __VA_ARGS__, "l"(left), "l"(right), "r"(add)); \
  }
#define BENCHRNN_FROM_REGISTERS(columns, add_operand, matrices)                                   \
  BENCHRNN_WGMMA(columns, add_operand, matrices, "+f", "k8.f32.tf32.tf32", ", 1, 1", "r"(left.x), \
                 "r"(left.y), "r"(left.z), "r"(left.w), "l"(right), "r"(add))

// Starts a product over 32 bytes of depth. Lane 4 g + q of warp w gets as sum j line 16 w + g + 8
// (j / 2 % 2) of the left tile, by line 8 (j / 4) + 2 q + j % 2 of the right. T is the left one's
// type, and that of the right too, but for 8 bits, where the right one is signed.
template <class T, int kColumns>
__device__ __forceinline__ void start_product(Sum<T>* sums, uint64_t left, uint64_t right,
                                              int add) {
  BENCHRNN_FROM_TILES(__half, "+f", "k16.f32.f16.f16", ", 1, 1, 0, 0");
  BENCHRNN_FROM_TILES(__nv_bfloat16, "+f", "k16.f32.bf16.bf16", ", 1, 1, 0, 0");
  BENCHRNN_FROM_TILES(float, "+f", "k8.f32.tf32.tf32", ", 1, 1");
  BENCHRNN_FROM_TILES(uint8_t, "+r", "k32.s32.u8.s8", "");
  BENCHRNN_FROM_TILES(int8_t, "+r", "k32.s32.s8.s8", "");
}

// The same in tf32, with the left matrix in registers, which must not change until the product has
// ended. The lane has term q of its two lines, and then their term q + 4.
template <int kColumns>
__device__ __forceinline__ void start_product(float* sums, const uint4& left, uint64_t right,
                                              int add) {
  BENCHRNN_FROM_REGISTERS(16, "%13", "{%8, %9, %10, %11}, %12");
  BENCHRNN_FROM_REGISTERS(32, "%21", "{%16, %17, %18, %19}, %20");
  BENCHRNN_FROM_REGISTERS(64, "%37", "{%32, %33, %34, %35}, %36");
  BENCHRNN_FROM_REGISTERS(128, "%69", "{%64, %65, %66, %67}, %68");
}
// NOLINTEND(bugprone-macro-parentheses)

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

// Keeps the compiler from moving a register's use across the start or the end of a product.
__device__ inline void pin(float& value) { asm volatile("" : "+f"(value) : : "memory"); }
__device__ inline void pin(int32_t& value) { asm volatile("" : "+r"(value) : : "memory"); }
__device__ inline void pin(uint4& value) {
  asm volatile("" : "+r"(value.x), "+r"(value.y), "+r"(value.z), "+r"(value.w) : : "memory");
}

template <class Value, int kCount>
__device__ __forceinline__ void pin(Value (&values)[kCount]) {
#pragma unroll
  for (Value& value : values) pin(value);
}

// An f32 product over the length of a line. The right matrix is two tiles: values, and their
// remainders. The small terms come first, and the long sum stays out of the tensor cores, which
// truncate.
template <int kColumns>
class SplitProduct {
 public:
  __device__ __forceinline__ explicit SplitProduct(const uint4 (&left)[kLineSlices]) {
#pragma unroll
    for (int slice = 0; slice < kLineSlices; ++slice)
      split(values_[slice] = left[slice], remainders_[slice]);
    pin(values_), pin(remainders_);
  }

  __device__ __forceinline__ void start(uint32_t right) {
    const auto multiply = [&](const uint4* left, uint32_t tile, bool adds) {
#pragma unroll
      for (int slice = 0; slice < kLineSlices; ++slice)
        start_product<kColumns>(part_, left[slice], tile_descriptor(tile) + 2 * slice,
                                adds || slice > 0);
    };
    warpgroup_begin();
    multiply(remainders_, right, false);
    multiply(values_, right + kColumns * kLineBytes, true);
    multiply(values_, right, true);
    warpgroup_commit();
  }

  __device__ __forceinline__ void add_to(float (&sums)[kColumns / 2]) {
    warpgroup_wait_for_all_but<0>();
    pin(part_);
#pragma unroll
    for (int at = 0; at < kColumns / 2; ++at) sums[at] += part_[at];
  }

 private:
  uint4 values_[kLineSlices], remainders_[kLineSlices];
  float part_[kColumns / 2];
};

// Call it between ordinary stores to a tile and the barrier before its product.
__device__ inline void publish_tiles() {
  asm volatile("fence.proxy.async.shared::cta;" : : : "memory");
}

}  // namespace benchrnn::native
