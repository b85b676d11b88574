# What the CUDA backends share, and the backends themselves.

enable_language(CUDA)
find_package(CUDAToolkit 12.0 REQUIRED)

set(CMAKE_CUDA_ARCHITECTURES OFF)
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

# One pass of the compiler gives machine code for Ampere and Hopper, and PTX for later GPUs.
set(cuda_architectures
    "$<$<COMPILE_LANGUAGE:CUDA>:-arch=compute_80;-code=sm_80$<COMMA>sm_90$<COMMA>compute_80>")

add_library(cuda_support STATIC copy.cu device.cpp memory.cu mirrors.cpp)
set_target_properties(cuda_support PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(cuda_support PRIVATE ${cuda_architectures})
target_include_directories(cuda_support PUBLIC .. ../include)
target_link_libraries(cuda_support PUBLIC CUDA::cudart_static)

add_subdirectory(../cudnn cudnn)
add_subdirectory(../native native)
if(BENCHRNN_TESTS)
  add_subdirectory(${PROJECT_SOURCE_DIR}/tests/gpu tests)
endif()
