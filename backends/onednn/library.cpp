#include "library.hpp"

#include <dlfcn.h>
#include <oneapi/dnnl/dnnl_debug.h>

#include <cstdlib>
#include <map>
#include <tuple>
#include <unordered_map>

#include "gpu.hpp"
#include "threads.hpp"

namespace benchrnn::onednn {
namespace {

// Enough for a group of small cases. The library's default of 1,024 holds some 100 MB more, and
// saves no time on a CPU.
constexpr int kCachedKernels = 192;

void* open_library(const char* path) {
  Dl_info linked{};
  dladdr(reinterpret_cast<void*>(&dnnl_version), &linked);
  void* handle = dlopen(path == nullptr ? linked.dli_fname : path, RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) throw BackendError(BENCHRNN_FAILED, dlerror());
  return handle;
}

}  // namespace

void require(dnnl_status_t status, const char* call) {
  if (status == dnnl_success) return;
  throw BackendError(status == dnnl_out_of_memory ? BENCHRNN_OUT_OF_MEMORY : BENCHRNN_FAILED,
                     std::string(call) + " returned " + dnnl_status2str(status));
}

const Library& Library::of(const benchrnn_device& device) {
  static std::map<std::tuple<std::string, int, int>, std::unique_ptr<Library>> opened;
  const std::tuple<std::string, int, int> key(device.library == nullptr ? "" : device.library,
                                              device.engine, device.index);
  std::unique_ptr<Library>& library = opened[key];
  if (!library) library.reset(new Library(device));
  return *library;
}

Library::Library(const benchrnn_device& device)
    : handle_(open_library(device.library)),
      version_(DNNL(*this, version)()),
      is_cpu_(device.engine == BENCHRNN_CPU) {
  if (version_->major != DNNL_VERSION_MAJOR) {
    throw BackendError(BENCHRNN_FAILED, "that library is not oneDNN 3.x");
  }
  if (device.prefer_ymm >= 0) {
    DNNL_CALL(*this, set_cpu_isa_hints,
              device.prefer_ymm == 1 ? dnnl_cpu_isa_prefer_ymm : dnnl_cpu_isa_no_hints);
  }
  const bool is_capacity_chosen = std::getenv("ONEDNN_PRIMITIVE_CACHE_CAPACITY") != nullptr ||
                                  std::getenv("DNNL_PRIMITIVE_CACHE_CAPACITY") != nullptr;
  if (is_cpu_ && !is_capacity_chosen)
    DNNL_CALL(*this, set_primitive_cache_capacity, kCachedKernels);
  const dnnl_engine_kind_t kind = is_cpu_ ? dnnl_cpu : dnnl_gpu;
  if (DNNL(*this, engine_get_count)(kind) <= static_cast<size_t>(device.index)) {
    throw BackendError(BENCHRNN_FAILED, std::string("this build finds no ") +
                                            (is_cpu_ ? "CPU " : "GPU ") +
                                            std::to_string(device.index));
  }
  DNNL_CALL(*this, engine_create, &engine_, kind, device.index);
  on_threads(*this, [&] { std::ignore = stream(); });  // refuses an unusable runtime at once
  execute_ = DNNL(*this, primitive_execute);
  wait_ = DNNL(*this, stream_wait);
}

void* Library::symbol(const char* name) const {
  // Every name is a literal, so its address will do as the key.
  thread_local std::map<void*, std::unordered_map<const char*, void*>> found;
  void*& address = found[handle_][name];
  if (address == nullptr) address = dlsym(handle_, name);
  if (address == nullptr) throw BackendError(BENCHRNN_FAILED, std::string("libdnnl lacks ") + name);
  return address;
}

dnnl_stream_t Library::stream() const {
  thread_local std::map<dnnl_engine_t, dnnl_stream_t> streams;
  dnnl_stream_t& own = streams[engine_];
  if (own == nullptr) own = is_cpu_ ? make_cpu_stream(*this) : make_gpu_stream(*this);
  return own;
}

bool Library::has(const char* function) const { return dlsym(handle_, function) != nullptr; }

const char* Library::isa() const {
  if (!kIsX64) return "cpu";
  return DNNL(*this, cpu_isa2str)(DNNL(*this, get_effective_cpu_isa)());
}

std::string Library::description() const {
  const dnnl_version_t& version = *version_;
  const std::string device = is_cpu_ ? isa() + runtime_suffix(*this) : "gpu";
  return "oneDNN " + std::to_string(version.major) + "." + std::to_string(version.minor) + "." +
         std::to_string(version.patch) + " (" + device + ")";
}

void Library::execute(const_dnnl_primitive_t primitive, const dnnl_exec_arg_t* arguments,
                      size_t count) const {
  dnnl_stream_t own = stream();
  require(execute_(primitive, own, static_cast<int>(count), arguments), "dnnl_primitive_execute");
  require(wait_(own), "dnnl_stream_wait");
}

}  // namespace benchrnn::onednn
