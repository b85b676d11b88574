cmake_minimum_required(VERSION 3.25)
project(benchrnn VERSION 0.1.0 LANGUAGES CXX)

option(BENCHRNN_ONEDNN "Build the oneDNN backend" ON)
option(BENCHRNN_CUDA "Build the cuDNN and native CUDA backends" OFF)
option(BENCHRNN_TESTS "Build the unit tests and the backends that the tests use" OFF)
option(BENCHRNN_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-missing-field-initializers>")
if(BENCHRNN_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()

# A backend NAME becomes lib/benchrnn/NAME.so, where --backend=NAME finds it.
function(benchrnn_add_backend name)
  add_library(backend_${name} MODULE ${ARGN})
  target_include_directories(backend_${name} PRIVATE ${benchrnn_SOURCE_DIR}/driver/backends/include)
  set_target_properties(backend_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
                        LIBRARY_OUTPUT_DIRECTORY ${benchrnn_BINARY_DIR}/lib/benchrnn)
endfunction()

add_subdirectory(ref)
add_subdirectory(driver)
if(BENCHRNN_TESTS)
  add_subdirectory(tests)
endif()

# The build folder finds the batch files as an installation does.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/benchrnn)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/inputs ${PROJECT_BINARY_DIR}/share/benchrnn/inputs SYMBOLIC)
