// Ctrl-C and SIGTERM end a run in good order.
#pragma once

#include <exception>

namespace benchrnn {

struct Interrupted : std::exception {
  explicit Interrupted(int signal) : signal(signal) {}
  int signal;
};

void catch_interruptions();
// Throws Interrupted if a signal has come.
void stop_if_interrupted();

}  // namespace benchrnn
