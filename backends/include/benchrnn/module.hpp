// Turns a C++ class into a backend module, and its exceptions into statuses.
//
//     struct Kernel {
//       static std::string describe(const benchrnn_device&);
//       Kernel(benchrnn_problem&, const benchrnn_host&, benchrnn_plan&);
//       void load(void* const* data);
//       void run(benchrnn_pass, double& seconds);
//       void store();
//       void prepare();  // optional
//       static constexpr uint32_t kFeatures = ..., kCells = ...;  // each optional
//     };
//     const benchrnn_backend* benchrnn_backend_entry() { return benchrnn::module<Kernel>("name"); }
#pragma once

#include <cstdio>
#include <new>
#include <stdexcept>
#include <string>

#include "benchrnn/backend.h"

namespace benchrnn {

struct BackendError : std::runtime_error {
  BackendError(benchrnn_status status, const std::string& reason)
      : std::runtime_error(reason), status(status) {}
  benchrnn_status status;
};

inline void name_implementation(benchrnn_plan& plan, const std::string& name) {
  std::snprintf(plan.implementation, sizeof plan.implementation, "%s", name.c_str());
}

inline size_t element_bytes(benchrnn_type type) {
  if (type == BENCHRNN_F32) return 4;
  return type == BENCHRNN_BF16 || type == BENCHRNN_F16 ? 2 : 1;
}

// From the first element to the end of the last.
inline size_t span_bytes(const benchrnn_tensor& tensor) {
  if (tensor.rank == 0) return 0;
  int64_t last = 0;
  for (int axis = 0; axis < tensor.rank; ++axis) {
    last += (tensor.dims[axis] - 1) * tensor.strides[axis];
  }
  return static_cast<size_t>(last + 1) * element_bytes(tensor.type);
}

inline void make_row_major(benchrnn_tensor& tensor) {
  int64_t stride = 1;
  for (int axis = tensor.rank - 1; axis >= 0; --axis) {
    tensor.strides[axis] = stride;
    stride *= tensor.dims[axis];
  }
}

namespace detail {

template <class Call>
benchrnn_status status_of(const benchrnn_host& host, const Call& call) {
  try {
    call();
    return BENCHRNN_OK;
  } catch (const BackendError& error) {
    host.explain(host.context, error.what());
    return error.status;
  } catch (const std::bad_alloc&) {
    return BENCHRNN_OUT_OF_MEMORY;
  } catch (const std::exception& error) {
    host.explain(host.context, error.what());
    return BENCHRNN_FAILED;
  }
}

template <class Kernel>
struct Instance {
  Instance(benchrnn_problem& problem, const benchrnn_host& host, benchrnn_plan& plan)
      : host(host), kernel(problem, host, plan) {}

  template <class Call>
  static benchrnn_status with(void* instance, const Call& call) {
    auto& self = *static_cast<Instance*>(instance);
    return status_of(self.host, [&] { call(self.kernel); });
  }

  const benchrnn_host& host;
  Kernel kernel;
};

template <class Kernel>
constexpr uint32_t features_of() {
  if constexpr (requires { Kernel::kFeatures; }) return Kernel::kFeatures;
  return 0;
}

template <class Kernel>
constexpr uint32_t cells_of() {
  if constexpr (requires { Kernel::kCells; }) return Kernel::kCells;
  return 0;
}

}  // namespace detail

template <class Kernel>
const benchrnn_backend* module(const char* name) {
  using Instance = detail::Instance<Kernel>;
  static const benchrnn_backend backend{
      BENCHRNN_INTERFACE_VERSION,
      name,
      [](const benchrnn_device* device, const benchrnn_host* host) {
        return detail::status_of(
            *host, [&] { host->explain(host->context, Kernel::describe(*device).c_str()); });
      },
      [](benchrnn_problem* problem, const benchrnn_host* host, benchrnn_plan* plan, void** made) {
        return detail::status_of(*host, [&] { *made = new Instance(*problem, *host, *plan); });
      },
      [](void* instance, void* const* data) {
        return Instance::with(instance, [&](Kernel& kernel) { kernel.load(data); });
      },
      [](void* instance, benchrnn_pass pass, double* seconds) {
        return Instance::with(instance, [&](Kernel& kernel) { kernel.run(pass, *seconds); });
      },
      [](void* instance) {
        return Instance::with(instance, [](Kernel& kernel) { kernel.store(); });
      },
      [](void* instance) { delete static_cast<Instance*>(instance); },
      [](void* instance) {
        return Instance::with(instance, [](auto& kernel) {
          if constexpr (requires { kernel.prepare(); }) kernel.prepare();
        });
      },
      detail::features_of<Kernel>(),
      detail::cells_of<Kernel>()};
  return &backend;
}

}  // namespace benchrnn
