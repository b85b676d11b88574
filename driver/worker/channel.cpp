#include "driver/worker/channel.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <utility>

namespace benchrnn {

Channel::~Channel() { close(descriptor_); }

void Channel::send(std::string_view text) const {
  while (!text.empty()) {
    const ssize_t sent =
        TEMP_FAILURE_RETRY(::send(descriptor_, text.data(), text.size(), MSG_NOSIGNAL));
    if (sent < 0) return;
    text.remove_prefix(sent);
  }
}

bool Channel::receive() {
  std::array<char, 1 << 16> chunk;
  const ssize_t count = TEMP_FAILURE_RETRY(read(descriptor_, chunk.data(), chunk.size()));
  if (count > 0) received_.append(chunk.data(), count);
  return count > 0;
}

std::optional<std::string> Channel::take_line() {
  const size_t end = received_.find('\n');
  if (end == std::string::npos) return std::nullopt;
  std::string line = received_.substr(0, end);
  received_.erase(0, end + 1);
  return line;
}

}  // namespace benchrnn
