// A case's state on the GPU, and what every CUDA backend does around its own kernels.
#pragma once

#include <array>
#include <optional>

#include "cuda/device.hpp"
#include "cuda/error.hpp"
#include "cuda/graph.hpp"
#include "cuda/memory.hpp"
#include "cuda/mirrors.hpp"

namespace benchrnn::cuda {

struct DeviceContext {
  explicit DeviceContext(const benchrnn_problem& problem)
      : problem(problem),
        device(use_device(problem.device)),
        memory(device),
        mirrors(problem, device, memory) {}

  void load(void* const* data) {
    memory.poison();
    mirrors.upload(data);
    if (problem.device_pointers != 0) graphs = {};  // they hold the earlier pointers
  }

  // The seconds between two device events. The device is idle at the first, so the time that
  // `launch` takes to queue its work counts. In graph mode it is captured once, untimed.
  template <class Launch>
  double time(benchrnn_pass pass, const Launch& launch) {
    std::optional<Graph>& graph = graphs.at(pass);
    if (problem.execution == BENCHRNN_GRAPH && !graph) graph.emplace(device.stream, launch);
    memory.evict(problem.cache);
    check(cudaStreamSynchronize(device.stream), "preparing the pass");
    check(cudaEventRecord(device.start, device.stream), "recording an event");
    graph ? graph->launch(device.stream) : launch();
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
  std::array<std::optional<Graph>, 2> graphs;  // by pass
};

}  // namespace benchrnn::cuda
