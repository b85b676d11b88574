// A warpgroup's product: 64 rows by up to 256 columns, from the stages into its registers.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <type_traits>

#include "native/fused/block.cuh"
#include "native/warpgroup.cuh"

namespace benchrnn::native::fused {

template <class T>
using Sum = std::conditional_t<sizeof(T) == 1, int32_t, float>;
// A narrow product uses the first of them.
constexpr int kMostSums = kMostGroups * kGroupColumns / 2;

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are numbers, types and constraints.
#define BENCHRNN_N16 "%0, %1, %2, %3, %4, %5, %6, %7"
#define BENCHRNN_N64                                           \
  BENCHRNN_N16                                                 \
  ", %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19" \
  ", %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define BENCHRNN_N128                                            \
  BENCHRNN_N64                                                   \
  ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43" \
  ", %44, %45, %46, %47, %48, %49, %50, %51, %52, %53, %54, %55" \
  ", %56, %57, %58, %59, %60, %61, %62, %63"
#define BENCHRNN_N192                                            \
  BENCHRNN_N128                                                  \
  ", %64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75" \
  ", %76, %77, %78, %79, %80, %81, %82, %83, %84, %85, %86, %87" \
  ", %88, %89, %90, %91, %92, %93, %94, %95"
#define BENCHRNN_N256                                                        \
  BENCHRNN_N192                                                              \
  ", %96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107"     \
  ", %108, %109, %110, %111, %112, %113, %114, %115, %116, %117, %118, %119" \
  ", %120, %121, %122, %123, %124, %125, %126, %127"
#define BENCHRNN_4(kind, at) \
  kind(sums[at]), kind(sums[at + 1]), kind(sums[at + 2]), kind(sums[at + 3])
#define BENCHRNN_16(kind, at)                                               \
  BENCHRNN_4(kind, at), BENCHRNN_4(kind, at + 4), BENCHRNN_4(kind, at + 8), \
      BENCHRNN_4(kind, at + 12)
#define BENCHRNN_64(kind, at)                                                    \
  BENCHRNN_16(kind, at), BENCHRNN_16(kind, at + 16), BENCHRNN_16(kind, at + 32), \
      BENCHRNN_16(kind, at + 48)
#define BENCHRNN_WGMMA(columns, kind, depth_and_types, options)                             \
  if constexpr (kColumns == columns)                                                        \
  asm volatile(                                                                             \
      "{ .reg .pred add; setp.ne.b32 add, %130, 0; "                                        \
      "wgmma.mma_async.sync.aligned.m64n" #columns depth_and_types " {" BENCHRNN_N##columns \
      "}, %128, %129, add" options "; }"                                                    \
      : BENCHRNN_64(kind, 0), BENCHRNN_64(kind, 64)                                         \
      : "l"(operand), "l"(weights), "r"(add))
#define BENCHRNN_PRODUCTS(Element, ...)       \
  if constexpr (std::is_same_v<T, Element>) { \
    BENCHRNN_WGMMA(16, __VA_ARGS__);          \
    BENCHRNN_WGMMA(64, __VA_ARGS__);          \
    BENCHRNN_WGMMA(128, __VA_ARGS__);         \
    BENCHRNN_WGMMA(192, __VA_ARGS__);         \
    BENCHRNN_WGMMA(256, __VA_ARGS__);         \
  }

// Over 32 bytes of depth. warpgroup.cuh says which lane gets which sums.
template <class T, int kColumns>
__device__ __forceinline__ void start_product(Sum<T> (&sums)[kMostSums], uint64_t operand,
                                              uint64_t weights, int add){
    BENCHRNN_PRODUCTS(__half, "+f", "k16.f32.f16.f16", ", 1, 1, 0, 0")
        BENCHRNN_PRODUCTS(__nv_bfloat16, "+f", "k16.f32.bf16.bf16", ", 1, 1, 0, 0")
            BENCHRNN_PRODUCTS(float, "+f", "k8.f32.tf32.tf32", ", 1, 1")
                BENCHRNN_PRODUCTS(uint8_t, "+r", "k32.s32.u8.s8", "")
                    BENCHRNN_PRODUCTS(int8_t, "+r", "k32.s32.s8.s8", "")}
#undef BENCHRNN_PRODUCTS
#undef BENCHRNN_WGMMA
#undef BENCHRNN_64
#undef BENCHRNN_16
#undef BENCHRNN_4
#undef BENCHRNN_N256
#undef BENCHRNN_N192
#undef BENCHRNN_N128
#undef BENCHRNN_N64
#undef BENCHRNN_N16
// NOLINTEND(bugprone-macro-parentheses)

__device__ inline void pin(float& sum) {
  asm volatile("" : "+f"(sum) : : "memory");
}
__device__ inline void pin(int32_t& sum) { asm volatile("" : "+r"(sum) : : "memory"); }

template <class Value>
__device__ __forceinline__ void pin(Value (&sums)[kMostSums]) {
#pragma unroll
  for (Value& sum : sums) pin(sum);
}

// A stage is released while the next is multiplied.
template <class T, int kColumns>
__device__ __forceinline__ void multiply_chunks(Sum<T> (&sums)[kMostSums], const Product& product,
                                                Stage& stage, int warpgroup, bool has_residents,
                                                bool adds) {
  constexpr int kTogether = stage_chunks(kColumns), kWeightsBytes = kColumns * kChunkBytes;
  const int operand_bytes = product.rows * kChunkBytes;
  const bool is_leader = threadIdx.x % 32 == 0;
  uint32_t resident = held(shared_address(product.resident_offset));
  Mbarrier taken{};
  pin(sums);
  // With a path around the loop, the assembler would wait for each instruction's sums.
#pragma unroll 1
  for (int chunk = 0;; resident += kTogether * kWeightsBytes) {
    uint64_t operand = tile_descriptor(stage.operand() + warpgroup * kWarpgroupRows * kChunkBytes);
    uint64_t weights =
        tile_descriptor(has_residents ? resident : stage.operand() + kTogether * operand_bytes);
    stage.await_filled();
    warpgroup_begin();
#pragma unroll
    for (int at = 0; at < kTogether;
         ++at, operand += operand_bytes / 16, weights += kWeightsBytes / 16) {
#pragma unroll
      for (int byte = 0; byte < kChunkBytes; byte += 32) {
        start_product<T, kColumns>(sums, operand + byte / 16, weights + byte / 16,
                                   adds || chunk > 0 || at + byte > 0);
      }
    }
    warpgroup_commit();
    warpgroup_wait_for_all_but<1>();
    if (chunk > 0 && is_leader) taken.arrive();
    taken = stage.emptied();
    stage.advance();
    chunk += kTogether;
    if (chunk == product.chunks) break;
  }
  warpgroup_wait_for_all_but<0>();
  pin(sums);
  if (is_leader) taken.arrive();
}

template <class T>
__device__ __forceinline__ void multiply(Sum<T> (&sums)[kMostSums], const Product& product,
                                         Stage& stage, int warpgroup, bool has_residents,
                                         bool adds) {
  switch (product.columns) {
    case 16: return multiply_chunks<T, 16>(sums, product, stage, warpgroup, has_residents, adds);
    case 64: return multiply_chunks<T, 64>(sums, product, stage, warpgroup, has_residents, adds);
    case 128: return multiply_chunks<T, 128>(sums, product, stage, warpgroup, has_residents, adds);
    case 192: return multiply_chunks<T, 192>(sums, product, stage, warpgroup, has_residents, adds);
    default: return multiply_chunks<T, 256>(sums, product, stage, warpgroup, has_residents, adds);
  }
}

}  // namespace benchrnn::native::fused
