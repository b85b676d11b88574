// The products of a warp: 16 columns of weights by 8 rows, over 32 bytes of depth.
//
// Lane 4 g + q holds weights of columns g (x, z) and g + 8 (y, w), and two words of row g. It ends
// with the sums of those two columns (x, y and z, w) for rows 2 q and 2 q + 1.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "native/fragments.hpp"
#include "native/shared.cuh"
#include "native/split.cuh"

namespace benchrnn::native {

// Lane 4 g + q holds bytes 16 q to 16 q + 15 of a slice, of both weights and operand: the order of
// a sum's terms is free. The halves are two products' worth.
struct Fragment {
  uint4 halves[2];
};

// `address` is the lane's own.
__device__ inline Fragment shared_fragment(uint32_t address) {
  return {{shared_at<uint4>(address), shared_at<uint4>(address + kFragmentBytes / 2)}};
}

#define BENCHRNN_MMA(shape_and_types, sums, weights, operand)                                      \
  asm("mma.sync.aligned." shape_and_types " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
      : "+f"((sums).x), "+f"((sums).y), "+f"((sums).z), "+f"((sums).w)                             \
      : "r"((weights).x), "r"((weights).y), "r"((weights).z), "r"((weights).w), "r"((operand).x),  \
        "r"((operand).y))

template <class T>
struct PlainArithmetic {
  using Element = T;
  __device__ static T prepare(T value) { return value; }
  __device__ static void finish(float4&) {}
};

struct F16 : PlainArithmetic<__half> {
  __device__ static void multiply_add(float4& sums, uint4 weights, uint2 operand) {
    BENCHRNN_MMA("m16n8k16.row.col.f32.f16.f16.f32", sums, weights, operand);
  }
};

struct Bf16 : PlainArithmetic<__nv_bfloat16> {
  __device__ static void multiply_add(float4& sums, uint4 weights, uint2 operand) {
    BENCHRNN_MMA("m16n8k16.row.col.f32.bf16.bf16.f32", sums, weights, operand);
  }
};

struct Tf32 : PlainArithmetic<float> {
  // The tensor core would truncate.
  __device__ static float prepare(float value) {
    uint32_t bits;
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
    return __uint_as_float(bits);
  }
  __device__ static void multiply_add(float4& sums, uint4 weights, uint2 operand) {
    BENCHRNN_MMA("m16n8k8.row.col.f32.tf32.tf32.f32", sums, weights, operand);
  }
};

#undef BENCHRNN_MMA

struct SplitTf32 : PlainArithmetic<float> {
  __device__ static void multiply_add(float4& sums, uint4 weights, uint2 operand) {
    uint2 operand_remainder;
    // Otherwise the compiler would split the resident weights once, into twice the registers.
    asm volatile("" : "+r"(weights.x), "+r"(weights.y), "+r"(weights.z), "+r"(weights.w));
    const uint4 weights_remainder{remainder_of(weights.x), remainder_of(weights.y),
                                  remainder_of(weights.z), remainder_of(weights.w)};
    split(operand.x, operand_remainder.x);
    split(operand.y, operand_remainder.y);
    float4 part{};
    Tf32::multiply_add(part, weights_remainder, operand);
    Tf32::multiply_add(part, weights, operand_remainder);
    Tf32::multiply_add(part, weights, operand);
    sums = {sums.x + part.x, sums.y + part.y, sums.z + part.z, sums.w + part.w};
  }

  // What the tensor core drops from a weight. It costs one instruction less than split().
  __device__ static uint32_t remainder_of(uint32_t weight) {
    return __float_as_uint(__uint_as_float(weight) - __uint_as_float(weight & kTf32Bits));
  }
};

// Every lane holds row 0.
struct ScalarF32 : PlainArithmetic<float> {
  __device__ static void multiply_add(float4& sums, uint4 weights, uint2 operand) {
    sums.x = fmaf(__uint_as_float(weights.x), __uint_as_float(operand.x), sums.x);
    sums.y = fmaf(__uint_as_float(weights.z), __uint_as_float(operand.y), sums.y);
    sums.z = fmaf(__uint_as_float(weights.y), __uint_as_float(operand.x), sums.z);
    sums.w = fmaf(__uint_as_float(weights.w), __uint_as_float(operand.y), sums.w);
  }

  __device__ static void finish(float4& sums) {
    sums.x += sums.y;
    sums.z += sums.w;
    for (int distance = 1; distance <= 2; ++distance) {
      sums.x += __shfl_xor_sync(~0U, sums.x, distance);
      sums.z += __shfl_xor_sync(~0U, sums.z, distance);
    }
  }
};

}  // namespace benchrnn::native
