#pragma once

#include <map>
#include <string>

#include "driver/model/stopwatch.hpp"

namespace benchrnn {

// Watches how long this process's threads wait for a core, as Linux's scheduler counts it.
class MachineLoad {
 public:
  MachineLoad();

  // Whether some thread has waited for over a tenth of the time since the start.
  [[nodiscard]] bool is_busy() const;

 private:
  std::map<std::string, double> waited_;  // seconds, by thread
  Stopwatch stopwatch_;
};

}  // namespace benchrnn
