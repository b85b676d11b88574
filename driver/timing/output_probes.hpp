// A few elements of each output of the timed pass, which every run must write again. Poisoning
// whole outputs between runs would disturb the caches, and so the time.
#pragma once

#include <string>
#include <vector>

#include "driver/data/operands.hpp"

namespace benchrnn {

class OutputProbes {
 public:
  // Before the first run. `is_exact`: each run must give the bits of the first.
  OutputProbes(const Case& c, const Operands& operands, bool is_exact);

  // After the first run. Drops the probes that it left unchanged, as a backend that works on copies
  // leaves them all.
  void learn();
  // Gives each element the value that it had before the first run.
  void reset() const;
  // What the run since then did wrong; empty if nothing.
  [[nodiscard]] std::string violation() const;
  // The outputs that the pass replaces in the driver's memory.
  [[nodiscard]] std::vector<ref::Tensor> replaced_outputs() const;

 private:
  struct Probe {
    std::byte* address;
    uint32_t before = 0, after = 0;
  };
  struct Output {
    ref::Tensor tensor;
    size_t element_bytes;
    bool is_added_to;
    std::vector<Probe> probes;

    [[nodiscard]] uint32_t read(const Probe& probe) const;
  };

  bool is_exact_;
  std::vector<Output> outputs_;
};

}  // namespace benchrnn
