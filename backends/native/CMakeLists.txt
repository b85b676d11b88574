# Clusters and the warpgroup instructions are Hopper's, and these kernels are launched nowhere else.
add_library(native_hopper OBJECT cluster/kernel.cu cluster/pack.cu fused/kernel.cu fused/pack.cu split_gemm.cu
                                 wide/kernel.cu wide/pack.cu)
target_compile_options(native_hopper PRIVATE -gencode=arch=compute_90a,code=sm_90a)

# The cell kernels differ from Hopper on: see await_earlier_kernel().
add_library(native_cells OBJECT output.cu single_step.cu stepwise_backward.cu stepwise_forward.cu)
target_compile_options(native_cells PRIVATE -gencode=arch=compute_80,code=sm_80
                       -gencode=arch=compute_90,code=[sm_90,compute_90])

add_library(
  native_general OBJECT
  buffers.cpp gemm.cpp gradients.cpp implementations.cpp layouts.cpp queues.cpp reductions.cu
  schedules.cpp stack.cpp wiring.cpp
  cluster/tiling.cpp fused/tiling.cpp persistent/kernel.cu persistent/tiling.cpp wide/tiling.cpp)
target_compile_options(native_general PRIVATE ${cuda_architectures})

add_library(native_kernels STATIC)
target_link_libraries(native_kernels PUBLIC cuda_support CUDA::cublasLt)
foreach(part IN ITEMS native_hopper native_cells native_general)
  target_link_libraries(${part} PRIVATE cuda_support CUDA::cublasLt)
  target_sources(native_kernels PRIVATE $<TARGET_OBJECTS:${part}>)
endforeach()

benchrnn_add_backend(native module.cpp)
target_link_libraries(backend_native PRIVATE native_kernels)
