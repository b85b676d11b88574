// A worker's connection to the Python process that runs its kernels.
// python/src/benchrnn/_backend/session.py is the other end, and lists the messages.
#pragma once

#include <memory>
#include <nlohmann/json.hpp>

#include "driver/worker/channel.hpp"

namespace benchrnn::python {

using Json = nlohmann::json;

class Connection {
 public:
  // All of a worker's kernels share one process, so that the idle threads of one cannot slow down
  // another that is timed against it. A process that has broken is replaced.
  static std::shared_ptr<Connection> current();

  explicit Connection(int socket) : channel_(socket) {}

  // Throws a BackendError for a reply that is not OK.
  Json ask(const Json& request);
  // Has no reply.
  void tell(const Json& request);

 private:
  Channel channel_;
  bool is_broken_ = false;
};

}  // namespace benchrnn::python
