// The reference takes eight batch rows at once: a vector of channels is an array of Lanes, each of
// which holds one channel of all eight. Equations then read as they do for one row, at any size.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <span>

namespace benchrnn::ref {

inline constexpr int kLanes = 8;

using Lanes = double __attribute__((vector_size(kLanes * sizeof(double))));
using Channels = std::span<Lanes>;
using ConstChannels = std::span<const Lanes>;

// Uninitialised.
class LaneArray {
 public:
  LaneArray() = default;
  explicit LaneArray(size_t count);
  static LaneArray zeros(size_t count);

  [[nodiscard]] Lanes* data() const { return storage_.get(); }
  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] Channels first(size_t count) const { return {data(), count}; }

 private:
  struct Free {
    void operator()(void* memory) const { std::free(memory); }
  };
  std::unique_ptr<Lanes, Free> storage_;
  size_t size_ = 0;
};

// One vector of channels for each position.
struct Series {
  Lanes* data = nullptr;
  int64_t width = 0;
  int64_t stride = 0;  // 0: every position shares one vector

  Channels operator[](int64_t position) const {
    return {data + position * stride, static_cast<size_t>(width)};
  }
};

inline double* as_doubles(Lanes* lanes) { return reinterpret_cast<double*>(lanes); }

// Replaces each lane of each value by the function of it.
template <class Function>
void transform(Channels values, const Function& function) {
  double* data = as_doubles(values.data());
  for (size_t at = 0; at < values.size() * kLanes; ++at) data[at] = function(data[at]);
}

// Ties go to even. For a double or Lanes, of less than 2^51.
inline auto nearest_integer(const auto& value) { return (value + 0x1.8p52) - 0x1.8p52; }

// GCC would spread the factor over a vector in memory, and wait for each store.
inline void add_scaled(Lanes& to, double factor, const Lanes& from) {
  Lanes sum;
  for (int lane = 0; lane < kLanes; ++lane) sum[lane] = to[lane] + factor * from[lane];
  to = sum;
}

inline Lanes sum_of_squares(ConstChannels values) {
  Lanes sum{};
  for (const Lanes& value : values) sum += value * value;
  return sum;
}

inline double total(const Lanes& value) {
  return ((value[0] + value[4]) + (value[2] + value[6])) +
         ((value[1] + value[5]) + (value[3] + value[7]));
}

}  // namespace benchrnn::ref
