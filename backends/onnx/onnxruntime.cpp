// ONNX Runtime's CPU provider, through its C API.
#include <onnxruntime_c_api.h>

#include "backends/onnx/runtime.hpp"

namespace benchrnn::onnx {
namespace {

// That of release 1.12. Later ones only add to the table of functions.
constexpr uint32_t kApiVersion = 12;

template <class Object>
using Owned = std::unique_ptr<Object, void (*)(Object*)>;

struct Api {
  const OrtApi* operator->() const { return table; }

  void check(OrtStatus* status) const {
    if (status == nullptr) return;
    const Owned<OrtStatus> owned(status, table->ReleaseStatus);
    const std::string message = table->GetErrorMessage(status);
    // A failed check starts with its place in the source, and its condition.
    constexpr std::string_view kEnd = " was false. ";
    const size_t end = message.find(kEnd);
    const bool has_more = end != std::string::npos && end + kEnd.size() + 1 < message.size();
    const std::string cause = has_more ? message.substr(end + kEnd.size()) : message;
    throw std::runtime_error(cause.substr(0, cause.find('\n')));
  }

  // Of a function whose last parameter receives the object.
  template <class Object>
  Owned<Object> make(void (*release)(Object*), auto function, auto... arguments) const {
    Object* object = nullptr;
    check(function(arguments..., &object));
    return {object, release};
  }

  const OrtApi* table;
};

class OrtNode final : public Session {
 public:
  OrtNode(Api api, Owned<OrtSession> session) : api_(api), session_(std::move(session)) {}

  void bind(std::span<const Port> ports) override {
    const auto memory = api_.make(api_->ReleaseMemoryInfo, api_->CreateCpuMemoryInfo,
                                  OrtDeviceAllocator, OrtMemTypeDefault);
    for (const Port& port : ports) {
      const std::vector<int64_t> dims = port.dims();
      values_.push_back(api_.make(api_->ReleaseValue, api_->CreateTensorWithDataAsOrtValue,
                                  memory.get(), port.data, port.bytes(), dims.data(), dims.size(),
                                  static_cast<ONNXTensorElementDataType>(port.type)));
      Side& side = port.is_output ? outputs_ : inputs_;
      side.names.push_back(port.name);
      side.values.push_back(values_.back().get());
    }
  }

  void run() override {
    api_.check(api_->Run(session_.get(), nullptr, inputs_.names.data(), inputs_.values.data(),
                         inputs_.names.size(), outputs_.names.data(), outputs_.names.size(),
                         outputs_.values.data()));
  }

 private:
  struct Side {
    std::vector<const char*> names;
    std::vector<OrtValue*> values;
  };

  Api api_;
  Owned<OrtSession> session_;
  std::vector<Owned<OrtValue>> values_;
  Side inputs_, outputs_;
};

class OnnxRuntime final : public Runtime {
 public:
  explicit OnnxRuntime(const Library& library) {
    const OrtApiBase* base = library.find<decltype(OrtGetApiBase)>("OrtGetApiBase")();
    description = std::string("ONNX Runtime ") + base->GetVersionString();
    implementations = {{"ort:cpu", Shapes::dynamic}};
    api_.table = base->GetApi(kApiVersion);
    if (api_.table == nullptr) throw std::runtime_error(description + " is older than 1.12");
    api_.check(api_->CreateEnv(ORT_LOGGING_LEVEL_FATAL, "benchrnn", &environment_));
    api_.check(api_->DisableTelemetryEvents(environment_));
  }

  std::unique_ptr<Session> open(const std::string& model, int threads) override {
    const auto options = api_.make(api_->ReleaseSessionOptions, api_->CreateSessionOptions);
    api_.check(api_->SetIntraOpNumThreads(options.get(), threads));
    // Its threads would spin for some 30 ms after a run, on the cores of the other side of
    // --against.
    api_.check(api_->AddSessionConfigEntry(options.get(), "session.force_spinning_stop", "1"));
    return std::make_unique<OrtNode>(
        api_, api_.make(api_->ReleaseSession, api_->CreateSessionFromArray, environment_,
                        model.data(), model.size(), options.get()));
  }

 private:
  Api api_{};
  OrtEnv* environment_ = nullptr;
};

}  // namespace

const char* const kBackendName = "onnxruntime";

std::unique_ptr<Runtime> load_runtime(const char* library) {
  if (library == nullptr)
    library = default_library("BENCHRNN_ONNXRUNTIME_LIBRARY", RUNTIME_LIBRARY);
  return std::make_unique<OnnxRuntime>(Library(library));
}

}  // namespace benchrnn::onnx
