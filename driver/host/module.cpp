#include "driver/host/module.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

#include "driver/host/float_modes.hpp"
#include "driver/host/recorded_backend.hpp"
#include "driver/model/python_backend.hpp"
#include "driver/model/usage_error.hpp"
#include "driver/options/files.hpp"

namespace benchrnn {
namespace {

namespace fs = std::filesystem;

struct Shipped {
  const char* name;
  const char* option;             // of CMake, after BENCHRNN_
  const char* library = nullptr;  // how the file name of another release of it starts
};

constexpr auto kShipped = std::to_array<Shipped>({{"onednn", "ONEDNN", "libdnnl"},
                                                  {"onnxruntime", "ONNXRUNTIME", "libonnxruntime"},
                                                  {"openvino", "OPENVINO", "libopenvino"},
                                                  {"cudnn", "CUDA"},
                                                  {"native", "CUDA"}});

const benchrnn_backend* open_module(const fs::path& path) {
  void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) throw UsageError(dlerror());
  const auto entry =
      reinterpret_cast<decltype(&benchrnn_backend_entry)>(dlsym(handle, "benchrnn_backend_entry"));
  if (entry == nullptr) {
    throw UsageError(path.string() + " is no backend module: it lacks benchrnn_backend_entry");
  }
  const benchrnn_backend* backend = entry();
  if (backend->interface_version != BENCHRNN_INTERFACE_VERSION) {
    throw UsageError(fmt::format(
        "{} was built for version {} of the backend interface; rebuild it for version {}",
        path.string(), backend->interface_version, BENCHRNN_INTERFACE_VERSION));
  }
  return backend;
}

Module find_module(const std::string& name) {
  if (name == "recorded") return {recorded_backend(), {}, {}};
  const fs::path installed = installed_backends() / (name + ".so");
  if (name.find('/') == std::string::npos && fs::exists(installed)) {
    return {open_module(installed), {}, {}};
  }
  if (const auto* it = std::ranges::find(kShipped, name, &Shipped::name); it != kShipped.end()) {
    throw UsageError(fmt::format("this build has no {} backend; configure it with -DBENCHRNN_{}=ON",
                                 name, it->option));
  }
  if (const std::string file = python_file_of(name); !file.empty()) {
    if (file == name) throw UsageError(fmt::format("name the class or function: {}:NAME", file));
    if (!fs::is_regular_file(file)) throw UsageError(fmt::format("there is no file '{}'", file));
    return {find_module("python").backend, fs::absolute(name), {}};
  }
  if (!fs::is_regular_file(name)) {
    throw UsageError(
        fmt::format("'{}' is not onednn, onnxruntime, openvino, cudnn, native, recorded, "
                    "FILE.py:NAME or the path of a library, such as lib/libdnnl.so.3",
                    name));
  }
  const fs::path path = fs::absolute(name);
  for (const Shipped& shipped : kShipped) {
    if (shipped.library != nullptr && path.filename().string().starts_with(shipped.library))
      return {find_module(shipped.name).backend, path, {}};
  }
  return {open_module(path), {}, {}};
}

Module load(const std::string& name, const Case& c) {
  Module module = find_module(name);
  const benchrnn_host host{
      &module.description,
      [](void* context, const char* text) { *static_cast<std::string*>(context) = text; }, nullptr,
      nullptr};
  const benchrnn_device device = module.device_for(c);
  if (module.backend->describe(&device, &host) != BENCHRNN_OK) {
    throw UsageError(fmt::format("{}: {}", module.backend->name, module.description));
  }
  return module;
}

Module load_default(const Case& c) {
  try {
    return load("onednn", c);
  } catch (const UsageError& onednn) {
    if (!c.device().is_gpu) throw;
    try {
      return load("cudnn", c);
    } catch (const UsageError& cudnn) {
      throw UsageError(
          fmt::format("no backend can use that GPU ({}; {})", onednn.what(), cudnn.what()));
    }
  }
}

}  // namespace

benchrnn_device Module::device_for(const Case& c) const {
  const std::string& path = c.is_recorded() ? c.data_directory : library;
  return {c.device().is_gpu ? BENCHRNN_GPU : BENCHRNN_CPU, c.device().index,
          static_cast<int32_t>(c.isa_hints) - 1, path.empty() ? nullptr : path.c_str()};
}

const Module& module_for(const Case& c) {
  static std::map<std::tuple<std::string, bool, int>, Module> loaded;
  const std::tuple key(c.backend, c.device().is_gpu, c.device().index);
  if (const auto found = loaded.find(key); found != loaded.end()) return found->second;
  // A library that was linked with -ffast-math may set the denormal mode as it loads.
  const KeptFloatModes modes;
  return loaded[key] = c.backend.empty() ? load_default(c) : load(c.backend, c);
}

}  // namespace benchrnn
