// Work that is captured from a stream once, and then launched as a whole.
#pragma once

#include <memory>

#include "cuda/error.hpp"

namespace benchrnn::cuda {

class Graph {
 public:
  // `launch` queues the work on `stream`, or on streams that branch from it and join it again.
  template <class Launch>
  Graph(cudaStream_t stream, const Launch& launch) {
    // Relaxed, because a library may load its kernels on first use.
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed), "beginning a capture");
    cudaGraph_t captured = nullptr;
    try {
      launch();
    } catch (...) {
      if (cudaStreamEndCapture(stream, &captured) == cudaSuccess) cudaGraphDestroy(captured);
      throw;
    }
    check(cudaStreamEndCapture(stream, &captured), "capturing a CUDA graph");
    cudaGraphExec_t executable = nullptr;
    const cudaError_t error = cudaGraphInstantiate(&executable, captured);
    cudaGraphDestroy(captured);
    check(error, "instantiating a CUDA graph");
    executable_.reset(executable);
    check(cudaGraphUpload(executable, stream), "uploading a CUDA graph");
  }

  void launch(cudaStream_t stream) const {
    check(cudaGraphLaunch(executable_.get(), stream), "launching a CUDA graph");
  }

 private:
  struct Destroy {
    void operator()(cudaGraphExec_t executable) const { cudaGraphExecDestroy(executable); }
  };
  std::unique_ptr<CUgraphExec_st, Destroy> executable_;
};

}  // namespace benchrnn::cuda
