#pragma once

#include <stdexcept>
#include <string>

namespace benchrnn {

// Something that the driver found wrong with a backend, other than its results. It fails the case.
struct Fault : std::runtime_error {
  // `word` is for Result::faults.
  Fault(std::string word, const std::string& reason, bool spoils_worker = false)
      : std::runtime_error(reason), word(std::move(word)), spoils_worker(spoils_worker) {}

  std::string word;
  bool spoils_worker;
};

}  // namespace benchrnn
