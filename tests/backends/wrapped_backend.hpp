// One instance of the backend module that BENCHRNN_MUTANT_OF names. Its failures become exceptions
// with the same status and reason.
#pragma once

#include <dlfcn.h>

#include <stdexcept>
#include <string>

#include "benchrnn/module.hpp"
#include "settings.hpp"

namespace test_backend {

class WrappedBackend {
 public:
  static std::string describe(const benchrnn_device& device) {
    Relay relay({});
    relay.check(backend().describe(&device, &relay.host));
    return relay.explanation;
  }

  WrappedBackend(benchrnn_problem& problem, const benchrnn_host& host, benchrnn_plan& plan)
      : relay_(host) {
    relay_.check(backend().create(&problem, &relay_.host, &plan, &instance_));
  }
  WrappedBackend(const WrappedBackend&) = delete;
  WrappedBackend& operator=(const WrappedBackend&) = delete;
  ~WrappedBackend() { backend_.destroy(instance_); }

  void prepare() {
    if (backend_.prepare != nullptr) relay_.check(backend_.prepare(instance_));
  }
  void load(void* const* data) { relay_.check(backend_.load(instance_, data)); }
  void run(benchrnn_pass pass, double& seconds) {
    relay_.check(backend_.run(instance_, pass, &seconds));
  }
  void store() { relay_.check(backend_.store(instance_)); }

 private:
  // A host that keeps explanations, and passes all else on.
  struct Relay {
    explicit Relay(const benchrnn_host& outer) : outer(outer) {}

    void check(benchrnn_status status) const {
      if (status != BENCHRNN_OK) throw benchrnn::BackendError(status, explanation);
    }

    static Relay& of(void* context) { return *static_cast<Relay*>(context); }

    benchrnn_host outer;
    std::string explanation;
    benchrnn_host host{
        this, [](void* context, const char* text) { of(context).explanation = text; },
        [](void* context, const char* implementation) {
          return of(context).outer.select(of(context).outer.context, implementation);
        },
        [](void* context, size_t bytes, benchrnn_tensor_id copy_of) {
          return of(context).outer.allocate(of(context).outer.context, bytes, copy_of);
        }};
  };

  static const benchrnn_backend& open() {
    const std::string path = text_setting("BENCHRNN_MUTANT_OF");
    if (path.empty()) throw std::runtime_error("set BENCHRNN_MUTANT_OF to a backend module's path");
    void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    void* entry = library == nullptr ? nullptr : dlsym(library, "benchrnn_backend_entry");
    if (entry == nullptr) throw std::runtime_error(dlerror());  // NOLINT(concurrency-mt-unsafe)
    const benchrnn_backend& opened = *reinterpret_cast<decltype(&benchrnn_backend_entry)>(entry)();
    if (opened.interface_version != BENCHRNN_INTERFACE_VERSION) {
      throw std::runtime_error(path + " was built for another version of the interface");
    }
    return opened;
  }

  static const benchrnn_backend& backend() {
    static const benchrnn_backend& opened = open();
    return opened;
  }

  const benchrnn_backend& backend_ = backend();
  Relay relay_;
  void* instance_ = nullptr;
};

}  // namespace test_backend
