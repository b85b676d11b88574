// A case's stay on the GPU: what every CUDA backend does around its own kernels.
#pragma once

#include "cuda/device.hpp"
#include "cuda/error.hpp"
#include "cuda/memory.hpp"
#include "cuda/mirrors.hpp"

namespace benchrnn::cuda {

struct Residence {
  explicit Residence(const benchrnn_problem& problem)
      : problem(problem),
        device(use_device(problem.device)),
        memory(device),
        mirrors(problem, device, memory) {}

  void load(void* const* data) {
    memory.poison();
    mirrors.upload(data);
  }

  // The seconds between two device events. The device is idle at the first, so the time that
  // `launch` takes to queue its work counts.
  template <class Launch>
  double time(const Launch& launch) {
    memory.evict(problem.cache);
    check(cudaStreamSynchronize(device.stream), "preparing the pass");
    check(cudaEventRecord(device.start, device.stream), "recording an event");
    launch();
    check(cudaEventRecord(device.stop, device.stream), "recording an event");
    check(cudaEventSynchronize(device.stop), "running the pass");
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, device.start, device.stop), "reading the events");
    return milliseconds * 1e-3;
  }

  void store() const {
    memory.verify_guards();
    mirrors.download();
    check(cudaStreamSynchronize(device.stream), "copying the tensors from the GPU");
  }

  const benchrnn_problem& problem;
  const Device& device;
  Memory memory;
  Mirrors mirrors;
};

}  // namespace benchrnn::cuda
