// oneDNN's C interface, looked up at run time, so that two builds can be compared in one process.
#pragma once

#include <oneapi/dnnl/dnnl.h>

#include <memory>
#include <string>
#include <type_traits>

#include "benchrnn/module.hpp"

// The named function of a Library.
#define DNNL(library, name) (library).function<decltype(&dnnl_##name)>("dnnl_" #name)
// Calls it, and throws a BackendError unless it succeeds.
#define DNNL_CALL(library, name, ...) \
  ::benchrnn::onednn::require(DNNL(library, name)(__VA_ARGS__), "dnnl_" #name)

namespace benchrnn::onednn {

#ifdef __x86_64__
constexpr bool kIsX64 = true;
#else
constexpr bool kIsX64 = false;
#endif

void require(dnnl_status_t status, const char* call);

template <class Pointer>
using Shared = std::shared_ptr<std::remove_pointer_t<Pointer>>;

// One build of oneDNN, with an engine on one device. It is never unloaded.
class Library {
 public:
  static const Library& of(const benchrnn_device& device);
  Library(const Library&) = delete;

  template <class Function>
  Function function(const char* name) const {
    return reinterpret_cast<Function>(symbol(name));
  }

  [[nodiscard]] bool has(const char* function) const;
  [[nodiscard]] const dnnl_version_t& version() const { return *version_; }
  // Such as "cpu_isa_avx2". Just "cpu" elsewhere than on x86-64, where the library gives x86 names.
  [[nodiscard]] const char* isa() const;
  [[nodiscard]] bool is_cpu() const { return is_cpu_; }
  [[nodiscard]] dnnl_engine_t engine() const { return engine_; }
  // The calling thread's.
  [[nodiscard]] dnnl_stream_t stream() const;
  [[nodiscard]] std::string description() const;
  // Runs a primitive and waits for it.
  void execute(const_dnnl_primitive_t primitive, const dnnl_exec_arg_t* arguments,
               size_t count) const;

 private:
  explicit Library(const benchrnn_device& device);
  [[nodiscard]] void* symbol(const char* name) const;

  void* handle_;
  const dnnl_version_t* version_;
  bool is_cpu_;
  dnnl_engine_t engine_ = nullptr;
  decltype(&dnnl_primitive_execute) execute_ = nullptr;
  decltype(&dnnl_stream_wait) wait_ = nullptr;
};

}  // namespace benchrnn::onednn
