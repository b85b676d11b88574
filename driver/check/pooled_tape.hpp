// A tape in the pool's memory. A backend has just given its workspace back there, so a large tape
// seldom adds to the process's memory, or waits for new pages.
#pragma once

#include "driver/data/regions.hpp"
#include "ref/tape.hpp"

namespace benchrnn {

class PooledTape {
 public:
  explicit PooledTape(const ref::Problem& problem)
      : region_(take_region(ref::Tape::bytes_for(problem), 0, true)),
        tape_(problem, reinterpret_cast<ref::Lanes*>(region_.bytes.data())) {}
  PooledTape(const PooledTape&) = delete;
  ~PooledTape() { return_region(region_); }

  [[nodiscard]] ref::Tape& get() { return tape_; }

 private:
  Region region_;
  ref::Tape tape_;
};

}  // namespace benchrnn
