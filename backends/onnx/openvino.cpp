// OpenVINO's CPU plugin, behind its ONNX frontend.
#include "backends/onnx/openvino_api.hpp"

namespace benchrnn::onnx {
namespace {

template <class Object>
using Owned = std::unique_ptr<Object, void (*)(Object*)>;

// A message has lines for places in the source, the graph's nodes and a summary, around the cause.
std::string cause_in(std::string_view message) {
  std::string_view cause = message.substr(0, message.find('\n'));
  while (!message.empty() && !message.starts_with("Summary:")) {
    const std::string_view line = message.substr(0, message.find('\n'));
    message.remove_prefix(std::min(line.size() + 1, message.size()));
    if (!line.empty()) cause = line;
  }
  constexpr std::string_view kThrown = "HAS THROWN: ";
  const size_t start = cause.rfind(kThrown);
  return std::string(start == std::string_view::npos ? cause
                                                     : cause.substr(start + kThrown.size()));
}

void check(const ov::Api& api, ov::Status status) {
  if (status == 0) return;
  const Owned<const char> message(api.get_last_err_msg(), api.free);
  throw std::runtime_error(message ? cause_in(message.get()) : "status " + std::to_string(status));
}

// Of a function whose last parameter receives the object.
template <class Object>
Owned<Object> make(const ov::Api& api, void (*release)(Object*), auto function, auto... arguments) {
  Object* object = nullptr;
  check(api, function(arguments..., &object));
  return {object, release};
}

class CompiledNode final : public Session {
 public:
  CompiledNode(const ov::Api& api, Owned<ov::CompiledModel> model)
      : api_(api),
        model_(std::move(model)),
        request_(make(api, api.infer_request_free, api.compiled_model_create_infer_request,
                      model_.get())) {}

  void bind(std::span<const Port> ports) override {
    for (const Port& port : ports) {
      // The numbers of the types differ between releases, so the request's own tensor gives it.
      const auto own =
          make(api_, api_.tensor_free, api_.infer_request_get_tensor, request_.get(), port.name);
      ov::ElementType type = 0;
      check(api_, api_.tensor_get_element_type(own.get(), &type));
      std::vector<int64_t> dims = port.dims();
      const auto tensor = make(api_, api_.tensor_free, api_.tensor_create_from_host_ptr, type,
                               ov::Shape{std::ssize(dims), dims.data()}, port.data);
      if (api_.infer_request_set_tensor(request_.get(), port.name, tensor.get()) != 0)
        throw std::runtime_error("its model's shapes are not those of the specification");
    }
  }

  void run() override { check(api_, api_.infer_request_infer(request_.get())); }

 private:
  const ov::Api& api_;
  Owned<ov::CompiledModel> model_;
  Owned<ov::Request> request_;
};

class OpenVino final : public Runtime {
 public:
  explicit OpenVino(const Library& library) : api_{library} {
    ov::Version version{};
    check(api_, api_.get_openvino_version(&version));
    description = std::string("OpenVINO ") + version.build_number;
    api_.version_free(&version);
    implementations = {{"ov:dynamic", Shapes::dynamic}, {"ov:static", Shapes::fixed}};
    check(api_, api_.core_create(&core_));
  }

  std::unique_ptr<Session> open(const std::string& model, int threads) override {
    const auto read = make(api_, api_.model_free, api_.core_read_model_from_memory_buffer, core_,
                           model.data(), model.size(), nullptr);
    ov::CompiledModel* compiled = nullptr;
    // Left to itself, it would compute an f32 model in bf16 on some CPUs, use one thread of each
    // core, and pin the calling thread.
    check(api_, api_.core_compile_model(core_, read.get(), "CPU", 10, &compiled,  //
                                        "INFERENCE_PRECISION_HINT", "f32",        //
                                        "NUM_STREAMS", "1",                       //
                                        "INFERENCE_NUM_THREADS", std::to_string(threads).c_str(),
                                        "ENABLE_HYPER_THREADING", "YES",  //
                                        "ENABLE_CPU_PINNING", "NO"));
    return std::make_unique<CompiledNode>(
        api_, Owned<ov::CompiledModel>(compiled, api_.compiled_model_free));
  }

 private:
  ov::Api api_;
  ov::Core* core_ = nullptr;
};

}  // namespace

const char* const kBackendName = "openvino";

std::unique_ptr<Runtime> load_runtime(const char* library) {
  if (library == nullptr) library = default_library("BENCHRNN_OPENVINO_LIBRARY", RUNTIME_LIBRARY);
  if (std::string_view(library).find("libopenvino_c") == std::string_view::npos)
    throw std::runtime_error("name the library of its C API, libopenvino_c.so");
  return std::make_unique<OpenVino>(Library(library));
}

}  // namespace benchrnn::onnx
