// cuDNN's handle, errors and descriptors, in C++ terms.
#pragma once

#include <cudnn.h>

#include <array>
#include <map>
#include <string>

#include "cuda/device.hpp"
#include "cuda/error.hpp"

namespace benchrnn::cudnn {

inline benchrnn_status status_of(cudnnStatus_t status) {
  if (status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED) return BENCHRNN_OUT_OF_MEMORY;
  const bool refused = CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED;
  return refused ? BENCHRNN_UNIMPLEMENTED : BENCHRNN_FAILED;
}

inline void check(cudnnStatus_t status, const char* function) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  cuda::fail(status_of(status), std::string(function) + ": " + cudnnGetErrorString(status));
}

// Made on first use, and kept for the life of the process.
inline cudnnHandle_t handle_for(const cuda::Device& device) {
  static std::map<int, cudnnHandle_t> handles;
  cudnnHandle_t& handle = handles[device.index];
  if (handle == nullptr) {
    check(cudnnCreate(&handle), "cudnnCreate");
    check(cudnnSetStream(handle, device.stream), "cudnnSetStream");
  }
  return handle;
}

template <class Raw, auto create, auto destroy>
class Descriptor {
 public:
  Descriptor() { check(create(&raw_), "creating a cuDNN descriptor"); }
  ~Descriptor() { destroy(raw_); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  Descriptor(Descriptor&&) = delete;
  Descriptor& operator=(Descriptor&&) = delete;

  [[nodiscard]] Raw get() const { return raw_; }

 private:
  Raw raw_ = nullptr;
};

using RnnDescriptor =
    Descriptor<cudnnRNNDescriptor_t, cudnnCreateRNNDescriptor, cudnnDestroyRNNDescriptor>;
using SequenceDescriptor = Descriptor<cudnnRNNDataDescriptor_t, cudnnCreateRNNDataDescriptor,
                                      cudnnDestroyRNNDataDescriptor>;
using TensorDescriptor =
    Descriptor<cudnnTensorDescriptor_t, cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor>;
using DropoutDescriptor = Descriptor<cudnnDropoutDescriptor_t, cudnnCreateDropoutDescriptor,
                                     cudnnDestroyDropoutDescriptor>;

struct Algorithm {
  const char* name;
  cudnnRNNAlgo_t value;
};

// No name contains another, so that --impl can select each alone.
inline constexpr std::array<Algorithm, 4> kAlgorithms{{
    {"standard", CUDNN_RNN_ALGO_STANDARD},
    {"persist_static", CUDNN_RNN_ALGO_PERSIST_STATIC},
    {"persist_small_h", CUDNN_RNN_ALGO_PERSIST_STATIC_SMALL_H},
    {"persist_dynamic", CUDNN_RNN_ALGO_PERSIST_DYNAMIC},
}};

}  // namespace benchrnn::cudnn
