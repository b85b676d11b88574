// The GPU that a case runs on.
#pragma once

#include <cuda_runtime_api.h>

#include <string>

#include "benchrnn/backend.h"

namespace benchrnn::cuda {

// Made on first use, and kept for the life of the process.
struct Device {
  int index = 0;
  cudaDeviceProp properties{};
  cudaStream_t stream = nullptr;
  cudaMemPool_t pool = nullptr;
  cudaEvent_t start = nullptr;
  cudaEvent_t stop = nullptr;
};

// Makes the device current, or throws the reason why it cannot be used.
const Device& use_device(const benchrnn_device& wanted);

std::string describe(const Device& device);

}  // namespace benchrnn::cuda
