# The warpgroup instructions exist only on Hopper, and the kernel is launched nowhere else.
add_library(native_hopper OBJECT split_gemm.cu)
target_compile_options(native_hopper PRIVATE -gencode=arch=compute_90a,code=sm_90a)

# The cell kernels differ from Hopper on: see await_earlier_kernel().
add_library(native_cells OBJECT output.cu stepwise_backward.cu stepwise_forward.cu)
target_compile_options(native_cells PRIVATE -gencode=arch=compute_80,code=sm_80
                       -gencode=arch=compute_90,code=[sm_90,compute_90])

benchrnn_add_backend(
  native
  buffers.cpp gemm.cpp implementations.cpp layouts.cpp module.cpp reductions.cu stack.cpp wiring.cpp
  persistent/kernel.cu persistent/tiling.cpp)
target_compile_options(backend_native PRIVATE ${cuda_architectures})
target_link_libraries(backend_native PRIVATE cuda_support CUDA::cublasLt)
foreach(part IN ITEMS native_hopper native_cells)
  target_link_libraries(${part} PRIVATE cuda_support)
  target_link_libraries(backend_native PRIVATE ${part})
endforeach()
