find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(fmt 10 CONFIG REQUIRED)
find_package(nlohmann_json 3.11 CONFIG REQUIRED)
find_package(pugixml 1.15 CONFIG REQUIRED)
find_package(xtensor CONFIG REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)

set(stages options data check host timing report worker run)
foreach(stage IN LISTS stages)
  file(GLOB sources CONFIGURE_DEPENDS ${stage}/*.cpp)
  list(APPEND driver_sources ${sources})
endforeach()
add_library(benchrnn_driver STATIC ${driver_sources})
target_include_directories(benchrnn_driver SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_compile_definitions(benchrnn_driver PUBLIC BENCHRNN_VERSION="${PROJECT_VERSION}")
target_link_libraries(benchrnn_driver
  PUBLIC benchrnn_backend benchrnn_reference fmt::fmt
  PRIVATE nlohmann_json::nlohmann_json pugixml::pugixml xtensor ${XXHASH_LIBRARY} ${CMAKE_DL_LIBS})
target_precompile_headers(benchrnn_driver PRIVATE
  <algorithm> <cmath> <filesystem> <functional> <map> <memory> <optional> <span> <string> <vector>
  <fmt/format.h>)

add_executable(benchrnn main.cpp)
target_link_libraries(benchrnn PRIVATE benchrnn_driver)
set_target_properties(benchrnn PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
