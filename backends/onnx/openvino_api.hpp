// The functions of OpenVINO's C API that the backend calls, as openvino/c/openvino.h declares them.
// They take opaque handles and plain values, so no release's headers are needed to build.
#pragma once

#include "backends/onnx/runtime.hpp"

namespace benchrnn::onnx::ov {

struct Core;
struct Model;
struct CompiledModel;
struct Request;
struct Tensor;

using Status = int;  // 0 for success
using ElementType = uint32_t;

struct Shape {
  int64_t rank;
  int64_t* dims;
};

struct Version {
  const char* build_number;
  const char* description;
};

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a name and a type.
#define BENCHRNN_OV(name, ...) \
  std::add_pointer_t<__VA_ARGS__> name = library.find<__VA_ARGS__>("ov_" #name)
// NOLINTEND(bugprone-macro-parentheses)

struct Api {
  Library library;

  BENCHRNN_OV(get_last_err_msg, const char*());
  BENCHRNN_OV(free, void(const char*));
  BENCHRNN_OV(get_openvino_version, Status(Version*));
  BENCHRNN_OV(version_free, void(Version*));
  BENCHRNN_OV(core_create, Status(Core**));
  BENCHRNN_OV(core_read_model_from_memory_buffer,
              Status(const Core*, const char*, size_t, const Tensor*, Model**));
  BENCHRNN_OV(model_free, void(Model*));
  // The count is that of the keys and values that follow.
  BENCHRNN_OV(core_compile_model,
              Status(const Core*, const Model*, const char*, size_t, CompiledModel**, ...));
  BENCHRNN_OV(compiled_model_free, void(CompiledModel*));
  BENCHRNN_OV(compiled_model_create_infer_request, Status(const CompiledModel*, Request**));
  BENCHRNN_OV(infer_request_get_tensor, Status(const Request*, const char*, Tensor**));
  BENCHRNN_OV(infer_request_set_tensor, Status(Request*, const char*, const Tensor*));
  BENCHRNN_OV(infer_request_infer, Status(Request*));
  BENCHRNN_OV(infer_request_free, void(Request*));
  BENCHRNN_OV(tensor_get_element_type, Status(const Tensor*, ElementType*));
  BENCHRNN_OV(tensor_create_from_host_ptr, Status(ElementType, Shape, void*, Tensor**));
  BENCHRNN_OV(tensor_free, void(Tensor*));
};

#undef BENCHRNN_OV

}  // namespace benchrnn::onnx::ov
