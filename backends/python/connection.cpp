#include "backends/python/connection.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <map>
#include <system_error>

#include "benchrnn/module.hpp"
#include "driver/model/python_backend.hpp"

namespace benchrnn::python {
namespace {

// Sends the server one end of a new socket, and where to print. It forks a process for them.
int connect_to_server() {
  const char* server = std::getenv(kPythonServerVariable);
  if (server == nullptr)
    throw BackendError(BENCHRNN_FAILED, "name a kernel as --backend=FILE.py:NAME");
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw std::system_error(errno, std::system_category(), "socketpair");
  const std::array descriptors{ends[1], STDERR_FILENO};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof descriptors)> control{};
  char byte = 0;
  iovec data{&byte, 1};
  msghdr message{.msg_iov = &data,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = control.size()};
  cmsghdr* header = CMSG_FIRSTHDR(&message);
  *header = {CMSG_LEN(sizeof descriptors), SOL_SOCKET, SCM_RIGHTS};
  std::memcpy(CMSG_DATA(header), descriptors.data(), sizeof descriptors);
  // If the server has gone, the first reply says so.
  TEMP_FAILURE_RETRY(sendmsg(std::stoi(server), &message, MSG_NOSIGNAL));
  close(ends[1]);
  return ends[0];
}

}  // namespace

std::shared_ptr<Connection> Connection::current() {
  static std::shared_ptr<Connection> connection;
  if (!connection || connection->is_broken_)
    connection = std::make_shared<Connection>(connect_to_server());
  return connection;
}

void Connection::tell(const Json& request) {
  channel_.send(request.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n');
}

Json Connection::ask(const Json& request) {
  static const std::map<std::string, benchrnn_status> statuses{
      {"unsupported", BENCHRNN_UNSUPPORTED},
      {"out of memory", BENCHRNN_OUT_OF_MEMORY},
      {"failed", BENCHRNN_FAILED},
      {"broken", BENCHRNN_BROKEN}};
  tell(request);
  std::optional<std::string> line;
  while (!(line = channel_.take_line())) {
    if (channel_.receive()) continue;
    is_broken_ = true;
    throw BackendError(BENCHRNN_BROKEN, "Python ended without an answer; see its error output");
  }
  Json reply = Json::parse(*line);
  if (!reply.contains("status")) return reply;
  const benchrnn_status status = statuses.at(reply.at("status"));
  is_broken_ = status == BENCHRNN_BROKEN;
  throw BackendError(status, reply.at("reason"));
}

}  // namespace benchrnn::python
