// One problem in one backend. Every call throws a BackendError for a status other than OK.
#pragma once

#include <string>
#include <vector>

#include "benchrnn/module.hpp"
#include "driver/data/operands.hpp"
#include "driver/host/activity.hpp"

namespace benchrnn {

struct PassTime {
  double seconds;       // by the backend's own clock, if it has one
  double wall_seconds;  // of the whole call
};

class Primitive {
 public:
  // `tried` names implementations to pass over. The arguments must outlive the primitive.
  Primitive(const Case& c, const ref::Problem& problem, const std::vector<std::string>& tried);
  Primitive(const Primitive&) = delete;
  ~Primitive();

  [[nodiscard]] const Views& shapes() const { return shapes_; }
  [[nodiscard]] const benchrnn_plan& plan() const { return plan_; }
  [[nodiscard]] std::string implementation() const;
  // That its passes have; 0 on a GPU.
  [[nodiscard]] int threads() const;
  [[nodiscard]] const std::vector<std::string>& tried() const { return tried_; }

  // Whether equal inputs must give equal bits.
  [[nodiscard]] bool must_repeat() const {
    return plan_.varies_between_runs == 0 || case_.is_deterministic();
  }
  // Whether the backend has declared that it keeps nothing from one load or run to the next.
  [[nodiscard]] bool is_stateless() const {
    return (backend_.features & BENCHRNN_STATELESS) != 0 && problem_.device.engine == BENCHRNN_CPU;
  }
  // The largest of the tensors, the workspace and the scratch memory, in bytes.
  [[nodiscard]] size_t largest_buffer() const;
  // Sets how wide the guards of all buffers are from now on.
  void set_guard_bytes(size_t bytes) { guard_bytes_ = bytes; }
  [[nodiscard]] Operands allocate_operands(BufferStyle style) const;

  // Unlike the rest, it may be called on any thread.
  void prepare();
  void load(const Operands& operands);
  PassTime run(benchrnn_pass pass);
  // Runs each pass of the problem.
  void run_passes();
  // Also checks the bands of the memory that the backend allocated.
  void store();
  // Loads, runs each pass, and stores.
  void execute(const Operands& operands);
  // Throws a Fault, and says if it is the baseline's.
  [[noreturn]] void fail(const std::string& word, std::string_view reason,
                         bool spoils_worker = false) const;
  // Takes out of the CPU's caches what --cold-cache asks for.
  void evict(const Operands& operands) const;

 private:
  struct Allocation {
    Buffer buffer;
    benchrnn_tensor_id copy_of;
  };

  // Makes a call into the backend, and requires that it succeeds and keeps the float modes.
  void call(const auto& function, Call which = Call::other);
  [[nodiscard]] std::string_view subject() const {
    return case_.is_baseline ? "the baseline: " : "";
  }
  [[nodiscard]] bool wants(std::string_view implementation) const;
  void* allocate(size_t bytes, benchrnn_tensor_id copy_of) noexcept;

  const Case& case_;
  const std::vector<std::string> tried_;
  const benchrnn_backend& backend_;
  std::vector<benchrnn_layer> layers_;
  benchrnn_problem problem_;
  benchrnn_host host_;
  benchrnn_plan plan_{};
  void* instance_ = nullptr;
  Views shapes_;
  std::string explanation_;
  size_t guard_bytes_ = 0;
  BufferStyle style_;
  std::vector<Allocation> allocations_;
};

}  // namespace benchrnn
