// Where a worker crashed. Its signal handler records the frames in shared memory, and the
// supervisor gives them names.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace benchrnn {

class Backtrace {
 public:
  // Loads the unwinder, which a signal handler cannot do safely.
  static void prepare();
  // For a signal handler, with its third argument.
  void record(const void* context);
  // One line for each frame, innermost first. Empty if nothing was recorded.
  [[nodiscard]] std::vector<std::string> lines() const;

 private:
  struct Frame {
    std::array<char, 512> file{};  // empty for generated code
    uintptr_t offset = 0;          // from the file's load address
    bool is_guess = false;
  };

  bool add(uintptr_t address, bool is_guess);

  std::array<Frame, 24> frames_{};
  size_t count_ = 0;
};

}  // namespace benchrnn
