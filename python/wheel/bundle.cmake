# Runs at installation, with `program` and `modules` set. See wheel.cmake.
function(bundle source destination)
  set(copy $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/${destination})
  cmake_path(GET copy PARENT_PATH folder)
  file(MAKE_DIRECTORY ${folder})
  execute_process(COMMAND ${CMAKE_STRIP} --strip-debug -o ${copy} ${source} COMMAND_ERROR_IS_FATAL ANY)
  if(ARGN)
    file(RPATH_SET FILE ${copy} NEW_RPATH ${ARGN})
  endif()
endfunction()

bundle(${program} bin/benchrnn "$ORIGIN/../lib")
foreach(module IN LISTS modules)
  cmake_path(GET module FILENAME name)
  bundle(${module} lib/benchrnn/${name} "$ORIGIN/..")
endforeach()

# conda-forge's libraries look for each other beside themselves.
execute_process(COMMAND ldd ${program} ${modules} OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[^\t]+ => [^(\n]+" libraries "${listing}")
list(REMOVE_DUPLICATES libraries)
# glibc and NVIDIA's libraries are the system's.
list(FILTER libraries EXCLUDE REGEX "^lib((c|m|dl|rt|pthread)\\.so|cu|nv)")
foreach(library IN LISTS libraries)
  string(REGEX MATCH "(.+) => (.*[^ ])" library "${library}")
  bundle(${CMAKE_MATCH_2} lib/${CMAKE_MATCH_1})
endforeach()
