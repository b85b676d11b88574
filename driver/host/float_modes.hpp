// A thread's floating-point modes: rounding, which exceptions trap, and the handling of denormals.
// A backend that changed them would change the reference, and every later case.
#pragma once

#include <cfenv>
#include <string_view>

namespace benchrnn {

// Remembers this thread's modes, and puts them back when it dies.
class KeptFloatModes {
 public:
  KeptFloatModes();
  KeptFloatModes(const KeptFloatModes&) = delete;
  ~KeptFloatModes();

  // How the calling thread's modes differ, as in "changed the rounding mode"; empty if they do not.
  [[nodiscard]] std::string_view change() const;

 private:
  struct Modes {
    unsigned rounding, traps, denormals;
  };
  static Modes current();

  Modes modes_;
  std::fenv_t environment_{};
};

// How some OpenMP thread's modes differ from this one's.
std::string_view float_mode_change_in_threads();

}  // namespace benchrnn
