#include "driver/host/primitive.hpp"

#include <hwy/cache_control.h>
#include <omp.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <optional>
#include <utility>

#include "driver/host/float_modes.hpp"
#include "driver/host/guarded_heap.hpp"
#include "driver/host/module.hpp"
#include "driver/host/tlb.hpp"
#include "driver/host/translate.hpp"
#include "driver/model/fault.hpp"
#include "driver/options/words.hpp"

namespace benchrnn {
namespace {

constexpr size_t kCacheLine = 64;

// --ctx-init and --ctx-exe.
class WithThreads {
 public:
  explicit WithThreads(const ThreadContext& context)
      : earlier_(context.threads == 0 ? 0 : omp_get_max_threads()) {
    if (earlier_ != 0) omp_set_num_threads(context.threads);
  }
  WithThreads(const WithThreads&) = delete;
  ~WithThreads() {
    if (earlier_ != 0) omp_set_num_threads(earlier_);
  }

 private:
  int earlier_;
};

bool holds_any(std::string_view name, std::string_view parts) {
  return std::ranges::any_of(split(parts, ','), [&](std::string_view part) {
    return !part.empty() && name.find(part) != std::string_view::npos;
  });
}

void flush(std::span<const std::byte> bytes) {
  for (size_t at = 0; at < bytes.size(); at += kCacheLine) hwy::FlushCacheline(&bytes[at]);
}

}  // namespace

void Primitive::call(const auto& function, Call which) {
  const InBackend in_backend(case_.is_baseline, which);
  const KeptFloatModes modes;
  const benchrnn_status status = function();
  // Threads that the backend has started since have its modes, so the worker is replaced.
  if (const std::string_view change = modes.change(); !change.empty())
    fail("environment", std::string("the backend ").append(change), true);
  if (status != BENCHRNN_OK)
    throw BackendError(status, std::string(subject()) + std::exchange(explanation_, {}));
}

Primitive::Primitive(const Case& c, const ref::Problem& problem,
                     const std::vector<std::string>& tried)
    : case_(c),
      tried_(tried),
      backend_(*module_for(c).backend),
      layers_(layer_list(problem)),
      problem_(to_interface(c, problem, layers_, module_for(c).device_for(c))),
      host_{
          this,
          [](void* self, const char* text) { static_cast<Primitive*>(self)->explanation_ = text; },
          [](void* self, const char* name) {
            return static_cast<Primitive*>(self)->wants(name) ? 1 : 0;
          },
          [](void* self, size_t bytes, benchrnn_tensor_id copy_of) {
            return static_cast<Primitive*>(self)->allocate(bytes, copy_of);
          }} {
  require_declared(backend_, problem_);
  const benchrnn_problem asked = problem_;
  const WithThreads threads(c.create_context);
  if (!c.is_baseline) note_implementation({});
  call([&] { return backend_.create(&problem_, &host_, &plan_, &instance_); });
  if (!c.is_baseline) note_implementation(implementation());
  try {
    if (plan_.execution != asked.execution) {
      throw BackendError(BENCHRNN_UNSUPPORTED, "the backend lacks this --execution-mode");
    }
    shapes_ = agreed_shapes(asked, problem_);
  } catch (const BackendError&) {
    const InBackend in_backend(case_.is_baseline);
    backend_.destroy(instance_);
    throw;
  }
}

Primitive::~Primitive() {
  const InBackend in_backend(case_.is_baseline);
  const KeptFloatModes modes;
  backend_.destroy(instance_);
}

std::string Primitive::implementation() const {
  return {plan_.implementation, strnlen(plan_.implementation, sizeof plan_.implementation)};
}

int Primitive::threads() const {
  if (problem_.device.engine != BENCHRNN_CPU) return 0;
  const WithThreads threads(case_.run_context);
  return plan_.is_sequential != 0 ? 1 : std::min(omp_get_max_threads(), omp_get_thread_limit());
}

void Primitive::fail(const std::string& word, std::string_view reason, bool spoils_worker) const {
  throw Fault(word, std::string(subject()).append(reason), spoils_worker);
}

bool Primitive::wants(std::string_view implementation) const {
  const bool is_global = !case_.globally_wanted.empty() || !case_.globally_unwanted.empty();
  const std::string& wanted = is_global ? case_.globally_wanted : case_.wanted;
  const std::string& unwanted = is_global ? case_.globally_unwanted : case_.unwanted;
  return std::ranges::count(tried_, implementation) == 0 &&
         (wanted.empty() || holds_any(implementation, wanted)) &&
         !holds_any(implementation, unwanted);
}

void* Primitive::allocate(size_t bytes, benchrnn_tensor_id copy_of) noexcept {
  try {
    allocations_.push_back({Buffer(bytes, kCacheLine, style_), copy_of});
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
  allocations_.back().buffer.fill_with_poison();
  return allocations_.back().buffer.bytes().data();
}

size_t Primitive::largest_buffer() const {
  size_t largest = 0;
  if (problem_.device.engine == BENCHRNN_CPU)
    largest = std::max(plan_.workspace_bytes, plan_.scratch_bytes);
  for (const ref::View& view : shapes_) largest = std::max(largest, extent_bytes(view));
  return largest;
}

Operands Primitive::allocate_operands(BufferStyle style) const {
  style.guard_bytes = guard_bytes_;
  return {shapes_, static_cast<size_t>(plan_.alignment), style};
}

void Primitive::prepare() {
  if (backend_.prepare == nullptr) return;
  const WithThreads threads(case_.create_context);
  call([&] { return backend_.prepare(instance_); });
}

void Primitive::load(const Operands& operands) {
  allocations_.clear();
  style_ = operands.style();
  note_tensors(operands);
  std::array<void*, ref::kTensorCount> data{};
  std::ranges::transform(operands.views(), data.begin(), &ref::View::data);
  const WithThreads threads(case_.create_context);
  // A GPU driver keeps what it allocates for good, and a time should not depend on this.
  std::optional<GuardedHeap> guarded;
  if (problem_.device.engine == BENCHRNN_CPU && !style_.is_for_timing) guarded.emplace(style_);
  call([&] { return backend_.load(instance_, data.data()); });
  if (style_.is_for_timing) return;
  for (auto& [buffer, copy_of] : allocations_) {
    if (copy_of < BENCHRNN_TENSOR_COUNT && !is_output(ref::Tensor(copy_of))) buffer.seal();
  }
}

PassTime Primitive::run(benchrnn_pass pass) {
  const WithThreads threads(case_.run_context);
  double own_seconds = -1;
  std::chrono::nanoseconds wall{};  // an integer, since floating-point exceptions may now trap
  const auto timed = [&] {
    const auto start = std::chrono::steady_clock::now();
    const benchrnn_status status = backend_.run(instance_, pass, &own_seconds);
    wall = std::chrono::steady_clock::now() - start;
    return status;
  };
  call(timed, pass == BENCHRNN_FORWARD ? Call::forward : Call::backward);
  const double seconds = std::chrono::duration<double>(wall).count();
  return {own_seconds >= 0 ? own_seconds : seconds, seconds};
}

void Primitive::store() {
  call([&] { return backend_.store(instance_); });
  const auto is_intact = [](const Allocation& it) { return it.buffer.are_bands_intact(); };
  if (take_heap_damage() || !std::ranges::all_of(allocations_, is_intact)) {
    throw BackendError(BENCHRNN_FAILED, "it wrote outside the memory that it allocated");
  }
  for (const auto& [buffer, copy_of] : allocations_) {
    if (buffer.is_as_sealed()) continue;
    throw BackendError(BENCHRNN_FAILED, "it modified its copy of " + name_of(ref::Tensor(copy_of)));
  }
  allocations_.clear();
}

void Primitive::run_passes() {
  run(BENCHRNN_FORWARD);
  if (problem_.purpose == BENCHRNN_GRADIENTS) run(BENCHRNN_BACKWARD);
}

void Primitive::execute(const Operands& operands) {
  load(operands);
  run_passes();
  store();
}

void Primitive::evict(const Operands& operands) const {
  if (case_.cache == Cache::warm || problem_.device.engine != BENCHRNN_CPU) return;
  const auto is_cold = [&](size_t id) {
    return case_.cache == Cache::cold_all ||
           (id >= BENCHRNN_WEIGHTS_LAYER && id <= BENCHRNN_WEIGHTS_PROJECTION);
  };
  for (const ref::Tensor tensor : ref::kTensors) {
    if (is_cold(index_of(tensor))) flush(operands.bytes(tensor));
  }
  for (const Allocation& allocation : allocations_) {
    if (is_cold(allocation.copy_of)) flush(allocation.buffer.bytes());
  }
  hwy::FlushStream();
  sweep_tlb(case_.cold_tlb.bytes);
}

}  // namespace benchrnn
