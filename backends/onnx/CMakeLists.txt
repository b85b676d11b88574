find_package(OpenMP REQUIRED COMPONENTS CXX)
add_library(onnx_backend OBJECT backend.cpp node_model.cpp parameters.cpp ports.cpp)
target_link_libraries(onnx_backend PUBLIC benchrnn_backend benchrnn_reference OpenMP::OpenMP_CXX
                      ${CMAKE_DL_LIBS})

# A module opens its library as it runs, so that --backend=PATH can name another release.
function(add_onnx_runtime name library)
  benchrnn_add_backend(${name} ${name}.cpp)
  target_link_libraries(backend_${name} PRIVATE onnx_backend)
  target_compile_definitions(backend_${name} PRIVATE RUNTIME_LIBRARY="${library}")
endfunction()

if(BENCHRNN_ONNXRUNTIME)
  find_library(ONNXRUNTIME_LIBRARY NAMES libonnxruntime.so.1 onnxruntime REQUIRED)
  find_path(ONNXRUNTIME_INCLUDE_DIR onnxruntime_c_api.h REQUIRED
            PATH_SUFFIXES onnxruntime onnxruntime/core/session)
  add_onnx_runtime(onnxruntime ${ONNXRUNTIME_LIBRARY})
  target_include_directories(backend_onnxruntime SYSTEM PRIVATE ${ONNXRUNTIME_INCLUDE_DIR})
endif()
if(BENCHRNN_OPENVINO)
  find_library(OPENVINO_LIBRARY NAMES libopenvino_c.so.2640 openvino_c REQUIRED)
  add_onnx_runtime(openvino ${OPENVINO_LIBRARY})
endif()
