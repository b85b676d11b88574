// Chooses a kernel's types at run time, and launches it.
#pragma once

#include "cuda/error.hpp"
#include "cuda/view.cuh"
#include "native/cells.cuh"

namespace benchrnn::native {

// Calls `function` with a value of the storage type.
template <class Function>
void with_type(benchrnn_type type, const Function& function) {
  if (type == BENCHRNN_F16) return function(__half{});
  if (type == BENCHRNN_BF16) return function(__nv_bfloat16{});
  function(float{});
}

// An AUGRU is a GRU with an attention.
#pragma nv_exec_check_disable
template <class Function>
__host__ __device__ __forceinline__ void with_cell(benchrnn_cell cell, const Function& function) {
  if (cell == BENCHRNN_RNN) return function(Rnn{});
  if (cell == BENCHRNN_LSTM) return function(Lstm{});
  if (cell == BENCHRNN_GRU || cell == BENCHRNN_AUGRU) return function(VanillaGru{});
  function(LbrGru{});
}

struct LaunchShape {
  dim3 blocks;
  int threads;
  int shared_bytes = 0;
  int cluster_blocks = 0;  // 0: no clusters
  // The launch fails unless all blocks are resident, so they can wait for each other.
  bool is_cooperative = false;
  bool starts_early = false;  // while the kernel before it ends; it must then wait for that one
};

inline cudaLaunchAttribute cluster_of(unsigned blocks) {
  return {.id = cudaLaunchAttributeClusterDimension, .val = {.clusterDim = {blocks, 1, 1}}};
}

template <class Kernel, class... Arguments>
void launch_kernel(const char* action, Kernel kernel, const LaunchShape& shape, cudaStream_t stream,
                   const Arguments&... arguments) {
  if (shape.shared_bytes > 0) {
    cuda::check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                     shape.shared_bytes),
                "reserving shared memory");
  }
  cudaLaunchAttribute attributes[3];
  unsigned count = 0;
  if (shape.cluster_blocks > 0) attributes[count++] = cluster_of(shape.cluster_blocks);
  if (shape.is_cooperative)
    attributes[count++] = {.id = cudaLaunchAttributeCooperative, .val = {.cooperative = 1}};
  if (shape.starts_early) {
    attributes[count++] = {.id = cudaLaunchAttributeProgrammaticStreamSerialization,
                           .val = {.programmaticStreamSerializationAllowed = 1}};
  }
  const cudaLaunchConfig_t config{.gridDim = shape.blocks,
                                  .blockDim = dim3(shape.threads),
                                  .dynamicSmemBytes = static_cast<size_t>(shape.shared_bytes),
                                  .stream = stream,
                                  .attrs = attributes,
                                  .numAttrs = count};
  cuda::check(cudaLaunchKernelEx(&config, kernel, arguments...), action);
}

}  // namespace benchrnn::native
