#include "driver/run/interruption.hpp"

#include <csignal>
#include <initializer_list>

namespace benchrnn {
namespace {

volatile std::sig_atomic_t received = 0;

}  // namespace

void catch_interruptions() {
  for (const int signal : {SIGINT, SIGTERM}) {
    std::signal(signal, [](int which) { received = which; });
  }
}

void stop_if_interrupted() {
  if (received != 0) throw Interrupted(received);
}

}  // namespace benchrnn
