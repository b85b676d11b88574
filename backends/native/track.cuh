// A thread's channels of a sequence, with everything but the time and the row worked out
// beforehand.
#pragma once

#include <type_traits>

#include "cuda/view.cuh"

namespace benchrnn::native {

struct Place {
  int time, row;
};

// Neighbouring channels, which move in one access.
template <class T, int kWidth>
struct alignas(sizeof(T) * kWidth) Pack {
  T lanes[kWidth];

  __device__ static Pack of(const auto& value_of_lane) {
    Pack pack;
#pragma unroll
    for (int lane = 0; lane < kWidth; ++lane) pack.lanes[lane] = value_of_lane(lane);
    return pack;
  }
  __device__ float operator[](int lane) const { return lanes[lane]; }
};

// For kernels that use an address once. A thread takes kChannels channels.
template <int kChannels>
struct WideAddressing {
  static constexpr int kWidth = kChannels;
  static constexpr bool kMayBeLinear = kChannels == 1;  // for --skip-nonlinear
  using Stride = uint64_t;
  template <class Value>
  __device__ static Value keep(Value value) {
    return value;
  }
};

// For a loop whose latency matters. Strides must be under 2 GiB; offsets are still 64-bit. The
// whole warp must call keep(): a value that has been through a shuffle stays in a register, where
// the assembler would otherwise derive it from the kernel's arguments at each use.
struct LoopAddressing {
  static constexpr int kWidth = 1;
  static constexpr bool kMayBeLinear = false;
  using Stride = uint32_t;
  template <class Value>
  __device__ static Value keep(Value value) {
    if constexpr (std::is_pointer_v<Value>) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): hiding its origin is the aim.
      return reinterpret_cast<Value>(keep(reinterpret_cast<uint64_t>(value)));
    } else {
      return __shfl_xor_sync(~0U, value, 0);
    }
  }
};

template <class T, class Addressing, int kWidth = Addressing::kWidth>
class Track {
  using Stride = typename Addressing::Stride;

 public:
  __device__ Track(const cuda::View& sequence, int channel)
      : first_(Addressing::keep(sequence ? sequence.data + channel * sizeof(T) : nullptr)),
        time_stride_(Addressing::keep(static_cast<Stride>(sequence.strides[0] * sizeof(T)))),
        row_stride_(Addressing::keep(static_cast<Stride>(sequence.strides[1] * sizeof(T)))) {}

  __device__ explicit operator bool() const { return first_ != nullptr; }

  __device__ Pack<T, kWidth>* at(Place place) const {
    std::byte* address = advance(advance(first_, place.row, row_stride_), place.time, time_stride_);
    __builtin_assume(__isGlobal(address));
    return reinterpret_cast<Pack<T, kWidth>*>(address);
  }

 private:
  __device__ static std::byte* advance(std::byte* address, uint32_t count, Stride stride) {
    return address + uint64_t{count} * stride;
  }

  std::byte* first_;
  Stride time_stride_;
  Stride row_stride_;
};

template <class T>
__device__ T& element(const cuda::View& sequence, Place place, int channel) {
  return cuda::row_of<T>(sequence, place.time, place.row)[channel];
}

template <class T, int kWidth>
__device__ Pack<T, kWidth>& pack_at(const cuda::View& sequence, Place place, int first_channel) {
  return reinterpret_cast<Pack<T, kWidth>&>(element<T>(sequence, place, first_channel));
}

}  // namespace benchrnn::native
