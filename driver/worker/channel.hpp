#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace benchrnn {

// Lines of text over a socket, which it owns.
class Channel {
 public:
  explicit Channel(int descriptor) : descriptor_(descriptor) {}
  Channel(const Channel&) = delete;
  ~Channel();

  [[nodiscard]] int descriptor() const { return descriptor_; }
  // If the other end has gone, the next receive says so.
  void send(std::string_view text) const;
  // Waits for more bytes. Returns false once the other end has gone.
  bool receive();
  std::optional<std::string> take_line();

 private:
  int descriptor_;
  std::string received_;
};

}  // namespace benchrnn
