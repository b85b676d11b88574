// What a runtime's module gives the backend that they share.
#pragma once

#include <dlfcn.h>

#include <cstdlib>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "backends/onnx/node_model.hpp"
#include "backends/onnx/ports.hpp"

namespace benchrnn::onnx {

// A model that is ready to run.
class Session {
 public:
  virtual ~Session() = default;
  // The ports' memory outlives the session.
  virtual void bind(std::span<const Port> ports) = 0;
  virtual void run() = 0;
};

struct Implementation {
  const char* name;
  Shapes shapes;
};

// One release of a runtime. A failed call throws a std::runtime_error with the runtime's message.
class Runtime {
 public:
  virtual ~Runtime() = default;
  virtual std::unique_ptr<Session> open(const std::string& model, int threads) = 0;

  std::string description;
  std::vector<Implementation> implementations;
};

// Each module defines these. A null `library` stands for default_library().
extern const char* const kBackendName;
std::unique_ptr<Runtime> load_runtime(const char* library);

// The wheel's launcher sets the variable to the library of the runtime's Python package.
inline const char* default_library(const char* variable, const char* built_for) {
  const char* named = std::getenv(variable);
  return named != nullptr ? named : built_for;
}

// A runtime's library. It is opened by its path, so that releases with one soname can be compared
// in one process, and it stays loaded.
class Library {
 public:
  explicit Library(const char* path) : handle_(dlopen(path, RTLD_NOW | RTLD_LOCAL)) {
    if (handle_ != nullptr) return;
    throw std::runtime_error(std::string(dlerror()) +
                             "; docs/install.md says how to install the ONNX runtimes");
  }

  template <class Function>
  Function* find(const char* name) const {
    void* address = dlsym(handle_, name);
    if (address == nullptr) throw std::runtime_error(dlerror());
    return reinterpret_cast<Function*>(address);
  }

 private:
  void* handle_;
};

}  // namespace benchrnn::onnx
