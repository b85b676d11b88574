benchrnn_add_backend(
  native
  buffers.cpp gemm.cpp implementations.cpp layouts.cpp module.cpp output.cu reductions.cu stack.cpp wiring.cpp
  stepwise_backward.cu stepwise_forward.cu persistent/kernel.cu persistent/tiling.cpp)
target_link_libraries(backend_native PRIVATE cuda_support CUDA::cublasLt)
