# benchrnn::backend needs nothing. The component `reference` needs Highway and OpenMP.
include(${CMAKE_CURRENT_LIST_DIR}/backend.cmake)
if(reference IN_LIST benchrnn_FIND_COMPONENTS)
  include(CMakeFindDependencyMacro)
  find_dependency(hwy CONFIG)
  find_dependency(OpenMP COMPONENTS CXX)
  include(${CMAKE_CURRENT_LIST_DIR}/reference.cmake)
endif()
