# The component `wheel`: the program, its modules, and the libraries that they load, all of which
# find each other by relative paths. pyproject.toml puts it inside the package.
set(wheel_modules)
# OpenVINO opens its plugins by name, so they would be left behind.
list(REMOVE_ITEM installed_backends openvino)
foreach(name IN LISTS installed_backends)
  list(APPEND wheel_modules $<TARGET_FILE:backend_${name}>)
endforeach()
install(CODE "set(program \"$<TARGET_FILE:benchrnn>\")" CODE "set(modules \"${wheel_modules}\")"
        CODE "set(CMAKE_STRIP \"${CMAKE_STRIP}\")" SCRIPT python/bundle.cmake
        COMPONENT wheel EXCLUDE_FROM_ALL)
install(DIRECTORY inputs DESTINATION share/benchrnn COMPONENT wheel EXCLUDE_FROM_ALL)
install(FILES LICENSE scripts/report.py scripts/stored_run.py DESTINATION share/benchrnn
        COMPONENT wheel EXCLUDE_FROM_ALL)
