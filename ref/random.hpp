// Counter-based random numbers: the same on every machine, in any order of use.
#pragma once

#include <cstdint>

namespace benchrnn::ref {

// The finaliser of SplitMix64 (Steele, Lea and Flood).
constexpr uint64_t scramble(uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

// A key that depends on every part and on their order.
template <class... Parts>
constexpr uint64_t key_of(Parts... parts) {
  uint64_t key = 0;
  ((key = scramble(key + 0x9e3779b97f4a7c15 + static_cast<uint64_t>(parts))), ...);
  return key;
}

// In [0, 1).
constexpr double uniform(uint64_t key) { return static_cast<double>(key >> 11) * 0x1p-53; }

}  // namespace benchrnn::ref
