// Random choices that depend only on a key and a problem's shape, so that a repro line repeats
// them.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "benchrnn/backend.h"

namespace test_backend {

class Draw {
 public:
  Draw(std::string_view key, const benchrnn_problem& problem) {
    for (const char letter : key) absorb(letter);
    for (const int64_t field : std::initializer_list<int64_t>{
             problem.cell, problem.direction, problem.purpose, problem.layers, problem.steps,
             problem.batch, problem.input_channels, problem.state_channels, problem.hidden_channels,
             problem.output_channels}) {
      absorb(field);
    }
  }

  int64_t below(int64_t count) { return static_cast<int64_t>(next() >> 1U) % count; }

  bool chance(double probability) {
    return static_cast<double>(next() >> 11U) * 0x1p-53 < probability;
  }

 private:
  void absorb(int64_t value) { state_ = next() ^ static_cast<uint64_t>(value); }

  // SplitMix64.
  uint64_t next() {
    uint64_t bits = state_ += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31U);
  }

  uint64_t state_ = 0;
};

}  // namespace test_backend
