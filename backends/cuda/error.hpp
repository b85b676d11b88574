// Turns CUDA's errors into backend statuses.
#pragma once

#include <cuda_runtime_api.h>

#include <string>

#include "benchrnn/module.hpp"

namespace benchrnn::cuda {

// A fault in a kernel is sticky: every later call in the process fails too.
[[noreturn]] inline void fail(benchrnn_status status, const std::string& reason) {
  cudaGetLastError();
  const cudaError_t sticky = cudaDeviceSynchronize();
  if (sticky == cudaSuccess || sticky == cudaErrorStreamCaptureUnsupported) {
    throw BackendError(status, reason);
  }
  throw BackendError(BENCHRNN_BROKEN,
                     reason + "; the CUDA context is lost (" + cudaGetErrorName(sticky) + ")");
}

inline void check(cudaError_t error, const char* action) {
  if (error == cudaSuccess) return;
  fail(error == cudaErrorMemoryAllocation ? BENCHRNN_OUT_OF_MEMORY : BENCHRNN_FAILED,
       std::string(action) + ": " + cudaGetErrorString(error));
}

inline void check_launch(const char* kernel) { check(cudaGetLastError(), kernel); }

}  // namespace benchrnn::cuda
