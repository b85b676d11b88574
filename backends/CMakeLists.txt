add_library(benchrnn_backend INTERFACE)
target_compile_features(benchrnn_backend INTERFACE cxx_std_20)
target_include_directories(benchrnn_backend INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)

if(BENCHRNN_ONEDNN)
  find_package(dnnl 3 CONFIG REQUIRED)
  file(GLOB sources CONFIGURE_DEPENDS onednn/*.cpp)
  benchrnn_add_backend(onednn ${sources})
  target_link_libraries(backend_onednn PRIVATE DNNL::dnnl ${CMAKE_DL_LIBS})
endif()
if(BENCHRNN_CUDA)
  add_subdirectory(cuda)
endif()
