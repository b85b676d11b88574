# The warpgroup instructions exist only on Hopper, and the kernel is launched nowhere else.
add_library(native_hopper OBJECT split_gemm.cu)
set_target_properties(native_hopper PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(native_hopper PRIVATE -gencode=arch=compute_90a,code=sm_90a)
target_link_libraries(native_hopper PRIVATE cuda_support)

benchrnn_add_backend(
  native
  buffers.cpp gemm.cpp implementations.cpp layouts.cpp module.cpp output.cu reductions.cu stack.cpp
  stepwise_backward.cu stepwise_forward.cu wiring.cpp persistent/kernel.cu persistent/tiling.cpp)
target_compile_options(backend_native PRIVATE ${cuda_architectures})
target_link_libraries(backend_native PRIVATE native_hopper cuda_support CUDA::cublasLt)
