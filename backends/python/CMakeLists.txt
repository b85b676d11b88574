find_package(nlohmann_json 3.11 CONFIG REQUIRED)
benchrnn_add_backend(python connection.cpp module.cpp shared_tensors.cpp
                     ${PROJECT_SOURCE_DIR}/driver/worker/channel.cpp)
target_link_libraries(backend_python PRIVATE benchrnn_reference nlohmann_json::nlohmann_json)
