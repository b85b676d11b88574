# The component `wheel`: the program, its modules, and the libraries that they load, all of which
# find each other by relative paths. pyproject.toml puts it inside the package.
set(wheel_modules)
foreach(name IN LISTS installed_backends)
  list(APPEND wheel_modules $<TARGET_FILE:backend_${name}>)
endforeach()
install(CODE "set(program \"$<TARGET_FILE:benchrnn>\")" CODE "set(modules \"${wheel_modules}\")"
        CODE "set(CMAKE_STRIP \"${CMAKE_STRIP}\")" SCRIPT python/wheel/bundle.cmake
        COMPONENT wheel EXCLUDE_FROM_ALL)
install(DIRECTORY inputs DESTINATION share/benchrnn COMPONENT wheel EXCLUDE_FROM_ALL)
install(FILES scripts/report.py scripts/stored_run.py DESTINATION share/benchrnn
        COMPONENT wheel EXCLUDE_FROM_ALL)
if(SKBUILD)
  install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND \"${Python_EXECUTABLE}\"
    \"${CMAKE_CURRENT_LIST_DIR}/licenses.py\" \"${dnnl_DIR}/../../..\" \"\${CMAKE_INSTALL_PREFIX}\")"
    COMPONENT wheel EXCLUDE_FROM_ALL)
endif()
