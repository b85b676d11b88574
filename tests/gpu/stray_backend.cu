// A backend that computes nothing, and writes one byte where the number of steps says: it proves
// the guards on device memory, and the recovery from a lost CUDA context.
#include "cuda/device_context.hpp"

namespace {

using namespace benchrnn;

__global__ void write_byte(std::byte* place) { *place = std::byte{1}; }

class Backend {
 public:
  static std::string describe(const benchrnn_device& wanted) {
    return cuda::describe(cuda::use_device(wanted));
  }

  Backend(benchrnn_problem& problem, const benchrnn_host&, benchrnn_plan& plan)
      : context_(problem), scratch_(context_.memory.allocate("the scratch", kBytes)) {
    name_implementation(plan, "stray");
  }

  void load(void* const* data) { context_.load(data); }

  void run(benchrnn_pass, double& seconds) {
    std::byte* const places[] = {scratch_ + kBytes - 1, scratch_ + kBytes, scratch_ - 1, nullptr};
    seconds = context_.time(BENCHRNN_FORWARD, [&] {
      write_byte<<<1, 1, 0, context_.device.stream>>>(places[(context_.problem.steps - 1) % 4]);
    });
  }

  void store() { context_.store(); }

 private:
  static constexpr size_t kBytes = 13;
  cuda::DeviceContext context_;
  std::byte* scratch_;
};

}  // namespace

const benchrnn_backend* benchrnn_backend_entry() { return benchrnn::module<Backend>("stray"); }
