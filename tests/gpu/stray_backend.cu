// A backend that computes nothing, and writes one byte where the number of steps says: it proves
// the guards on device memory, and the recovery from a lost CUDA context.
#include "cuda/residence.hpp"

namespace {

using namespace benchrnn;

__global__ void write_byte(std::byte* place) { *place = std::byte{1}; }

class Backend {
 public:
  static std::string describe(const benchrnn_device& wanted) {
    return cuda::describe(cuda::use_device(wanted));
  }

  Backend(benchrnn_problem& problem, const benchrnn_host&, benchrnn_plan& plan)
      : residence_(problem), scratch_(residence_.memory.allocate("the scratch", kBytes)) {
    name_implementation(plan, "stray");
  }

  void load(void* const* data) { residence_.load(data); }

  void run(benchrnn_pass, double& seconds) {
    std::byte* const places[] = {scratch_ + kBytes - 1, scratch_ + kBytes, scratch_ - 1, nullptr};
    seconds = residence_.time(BENCHRNN_FORWARD, [&] {
      write_byte<<<1, 1, 0, residence_.device.stream>>>(places[(residence_.problem.steps - 1) % 4]);
    });
  }

  void store() { residence_.store(); }

 private:
  static constexpr size_t kBytes = 13;
  cuda::Residence residence_;
  std::byte* scratch_;
};

}  // namespace

const benchrnn_backend* benchrnn_backend_entry() { return benchrnn::module<Backend>("stray"); }
