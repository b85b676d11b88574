// Memory that a worker shares with its supervisor, and that outlives a crash: it says which case
// was running, and on which side of the backend interface.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

#include "driver/data/operands.hpp"
#include "driver/host/backtrace.hpp"

namespace benchrnn {

// The most cases that a worker is given at once.
inline constexpr int kLargestGroup = 64;

enum class Phase : uint8_t { idle, driver, backend, baseline };
// What the backend is doing.
enum class Call : uint8_t { other, forward, backward };

struct Activity {
  struct Range {
    uintptr_t begin = 0, end = 0;
  };
  // What a case's backend was last given.
  struct Loaded {
    ref::PerTensor<Range> tensors{};
    uintptr_t guard_bytes = 0;  // around each
  };

  std::atomic<uint64_t> progress = 0;  // grows at every change of phase
  std::array<std::atomic<Phase>, kLargestGroup> phases{};
  std::array<std::atomic<Call>, kLargestGroup> calls{};
  std::array<std::array<char, 128>, kLargestGroup> implementations{};  // padded with zeros
  std::atomic<int> crashed_case = -1;
  std::atomic<bool> ran_out_of_memory = false;  // where the exception could not be caught
  Backtrace backtrace;
  std::atomic<uintptr_t> fault_address = 0;
  std::array<Loaded, kLargestGroup> loaded{};
};

// From now on this process reports there. Until then, the calls below do nothing.
void publish_activity(Activity& activity);
// Tells the supervisor that long work in the driver is no hang.
void note_progress();
// These two are about this thread's case.
void note_tensors(const Operands& operands);
void note_implementation(std::string_view name);

// While it lives, this thread works on that case of the group, in the driver.
class WorkingOn {
 public:
  explicit WorkingOn(int place);
  WorkingOn(const WorkingOn&) = delete;
  ~WorkingOn();
};

// While it lives, this thread's case is in the backend.
class InBackend {
 public:
  explicit InBackend(bool is_baseline = false, Call call = Call::other);
  InBackend(const InBackend&) = delete;
  ~InBackend();
};

}  // namespace benchrnn
