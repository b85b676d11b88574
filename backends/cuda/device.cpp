#include "cuda/device.hpp"

#include <cstdint>
#include <map>

#include "cuda/error.hpp"

namespace benchrnn::cuda {
namespace {

void require_present(const benchrnn_device& wanted) {
  if (wanted.engine != BENCHRNN_GPU) {
    throw BackendError(BENCHRNN_UNSUPPORTED, "this backend runs on GPUs: add --engine=gpu");
  }
  int count = 0;
  const cudaError_t error = cudaGetDeviceCount(&count);
  if (error != cudaSuccess) {
    throw BackendError(BENCHRNN_UNSUPPORTED,
                       std::string("no usable NVIDIA GPU or driver: ") + cudaGetErrorString(error));
  }
  if (wanted.index < 0 || wanted.index >= count) {
    throw BackendError(BENCHRNN_UNSUPPORTED, "no NVIDIA GPU " + std::to_string(wanted.index) +
                                                 ": this machine has " + std::to_string(count));
  }
}

// The pool keeps what is freed until Memory trims it: mapping memory takes longer than most cases.
cudaMemPool_t make_pool(int index) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, index};
  cudaMemPool_t pool = nullptr;
  check(cudaMemPoolCreate(&pool, &properties), "creating a memory pool");
  uint64_t kept_bytes = UINT64_MAX;
  check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes),
        "sizing the memory pool");
  return pool;
}

Device open_device(int index) {
  Device device{.index = index};
  check(cudaGetDeviceProperties(&device.properties, index), "reading the GPU's properties");
  if (device.properties.major < 8) {
    throw BackendError(BENCHRNN_UNSUPPORTED, describe(device) + " is older than sm_80");
  }
  check(cudaStreamCreateWithFlags(&device.stream, cudaStreamNonBlocking), "creating a stream");
  check(cudaEventCreate(&device.start), "creating an event");
  check(cudaEventCreate(&device.stop), "creating an event");
  device.pool = make_pool(index);
  return device;
}

}  // namespace

const Device& use_device(const benchrnn_device& wanted) {
  static std::map<int, Device> devices;
  require_present(wanted);
  check(cudaSetDevice(wanted.index), "selecting the GPU");
  if (!devices.contains(wanted.index)) devices.emplace(wanted.index, open_device(wanted.index));
  return devices.at(wanted.index);
}

std::string describe(const Device& device) {
  const cudaDeviceProp& properties = device.properties;
  return std::string(properties.name) + " (sm_" + std::to_string(properties.major) +
         std::to_string(properties.minor) + ", " + std::to_string(properties.multiProcessorCount) +
         " multiprocessors)";
}

}  // namespace benchrnn::cuda
