// What the supervisor, the workers and the Python backend's module agree on.
#pragma once

#include <string>
#include <string_view>

namespace benchrnn {

// Holds the number of the socket on which workers ask the Python server for a process.
inline constexpr const char* kPythonServerVariable = "BENCHRNN_PYTHON_SERVER";

// The file of a backend named FILE.py:NAME; otherwise empty.
inline std::string python_file_of(std::string_view backend) {
  const std::string_view file = backend.substr(0, backend.rfind(':'));
  return std::string(file.ends_with(".py") ? file : "");
}

}  // namespace benchrnn
