#pragma once

#include "driver/options/command.hpp"
#include "driver/run/pool.hpp"

namespace benchrnn {

// Asks a worker which library and device the case would run on. Throws a UsageError if on none.
std::string describe_backend(const Case& c, Pool& pool);

// The descriptions of all the backends that the command uses.
class Libraries {
 public:
  Libraries(const Command& command, Pool& pool);

  // As the case's backend describes it.
  [[nodiscard]] std::string of(const Case& c) const;
  // Without repeats, and with those of --against.
  [[nodiscard]] const std::vector<std::string>& all() const { return all_; }

 private:
  std::vector<std::pair<Case, std::string>> by_target_;
  std::vector<std::string> all_;
};

RunHeader make_header(const Command& command, const std::string& digest, const Libraries& libraries,
                      const Pool& pool);

}  // namespace benchrnn
