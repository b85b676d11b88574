find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(hwy 1.2 CONFIG REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(benchrnn_reference STATIC ${sources})
target_include_directories(benchrnn_reference PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}> $<INSTALL_INTERFACE:include/benchrnn>)
target_compile_features(benchrnn_reference PUBLIC cxx_std_20)
target_link_libraries(benchrnn_reference PUBLIC OpenMP::OpenMP_CXX hwy::hwy)
# No multiplication and addition are fused unless the code asks, so data has the same bits everywhere.
target_compile_options(benchrnn_reference PUBLIC -ffp-contract=off -fno-math-errno -Wno-psabi)
# On x86-64 this leaves SSE2, AVX2 and AVX-512; the others would only lengthen the build.
if(hwy_VERSION VERSION_GREATER_EQUAL 1.3)
  set(avx10 |HWY_AVX10_2)
endif()
target_compile_definitions(benchrnn_reference PUBLIC
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SSE4|HWY_AVX3_DL|HWY_AVX3_ZEN4|HWY_AVX3_SPR${avx10}|HWY_ALL_SVE)")
