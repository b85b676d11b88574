cmake_minimum_required(VERSION 3.25)
set(CMAKE_BUILD_TYPE Release CACHE STRING "")
project(plain_lstm LANGUAGES CXX)
find_package(benchrnn REQUIRED)

add_library(plain_lstm MODULE plain_lstm.cpp)
target_link_libraries(plain_lstm PRIVATE benchrnn::backend)
set_target_properties(plain_lstm PROPERTIES PREFIX "")
