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
  __device__ T at(int lane) const { return lanes[lane]; }
  __device__ float operator[](int lane) const { return lanes[lane]; }
};

// Narrow types are kept as whole words. The compiler would otherwise unpack them right after the
// load, and so wait for it there.
template <class T, int kWidth>
  requires(sizeof(T) < 4 && sizeof(T) * kWidth >= 4)
struct alignas(sizeof(T) * kWidth) Pack<T, kWidth> {
  static constexpr int kInWord = 4 / sizeof(T);
  uint32_t words[kWidth / kInWord];

  __device__ static Pack of(const auto& value_of_lane) {
    T lanes[kWidth];
#pragma unroll
    for (int lane = 0; lane < kWidth; ++lane) lanes[lane] = value_of_lane(lane);
    Pack pack;
    memcpy(pack.words, lanes, sizeof lanes);
    return pack;
  }
  __device__ T at(int lane) const {
    T lanes[kInWord];
    memcpy(lanes, &words[lane / kInWord], sizeof lanes);
    return lanes[lane % kInWord];
  }
  __device__ float operator[](int lane) const { return at(lane); }
};

// 16 bytes' worth of values that lie `stride` apart. Those past the first `count` are zeros.
template <class T>
__device__ Pack<T, 16 / sizeof(T)> read_piece(const T* first, int64_t stride, int count) {
  constexpr int kCount = 16 / sizeof(T);
  using Piece = Pack<T, kCount>;
  if (count >= kCount && stride == 1 && reinterpret_cast<uint64_t>(first) % 16 == 0)
    return *reinterpret_cast<const Piece*>(first);
  return Piece::of([&](int at) { return at < count ? first[at * stride] : T{}; });
}

// For kernels that use an address once. A thread takes kChannels channels.
template <int kChannels>
struct WideAddressing {
  static constexpr int kWidth = kChannels;
  static constexpr bool kMayBeLinear = kChannels == 1;  // for --skip-nonlinear
  static constexpr bool kMayHavePeephole = true, kHasOneRow = false;
  using Stride = uint64_t;
  template <class Value>
  __device__ static Value in_register(Value value) {
    return value;
  }
};

// For a loop whose latency matters. Strides must be under 2 GiB; offsets are still 64-bit. The
// whole warp must call in_register(): a value that has been through a shuffle stays in a register,
// where the assembler would otherwise derive it from the kernel's arguments at each use.
struct LoopAddressing {
  static constexpr int kWidth = 1;
  static constexpr bool kMayBeLinear = false, kMayHavePeephole = true, kHasOneRow = false;
  using Stride = uint32_t;
  template <class Value>
  __device__ static Value in_register(Value value) {
    if constexpr (std::is_pointer_v<Value>) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): hiding its origin is the aim.
      return reinterpret_cast<Value>(in_register(reinterpret_cast<uint64_t>(value)));
    } else {
      return __shfl_xor_sync(~0U, value, 0);
    }
  }
};

// Likewise, for a thread that has one row.
struct RowAddressing : LoopAddressing {
  static constexpr bool kHasOneRow = true;
};

template <class Value>
__device__ Value in_register(Value value) {
  return LoopAddressing::in_register(value);
}

// Like in_register(), for a value that all lanes share. The whole warp must call it.
__device__ inline int uniform(int value) { return __shfl_sync(~0U, value + threadIdx.x % 32, 0); }

// Waits for the loads that make `value`. In a loop that reads a turn ahead, the assembler would
// otherwise wait for the first turn's loads at their use, and so for each turn's newest too. The
// whole warp must call this.
template <class Value>
__device__ Value await_loads(Value value) {
  uint32_t words[sizeof value / 4];
  memcpy(words, &value, sizeof value);
#pragma unroll
  for (uint32_t& word : words) word = in_register(word);
  memcpy(&value, words, sizeof value);
  return value;
}

template <class T, class Addressing, int kWidth = Addressing::kWidth>
class Track {
  using Stride = typename Addressing::Stride;

 public:
  // Places count from `row`. If the addressing has one row, they all mean that one.
  __device__ Track(const cuda::View& sequence, int channel, int row)
      : first_(Addressing::in_register(
            sequence ? sequence.data + (row * sequence.strides[1] + channel) * sizeof(T)
                     : nullptr)),
        time_stride_(Addressing::in_register(static_cast<Stride>(sequence.strides[0] * sizeof(T)))),
        row_stride_(Addressing::in_register(static_cast<Stride>(sequence.strides[1] * sizeof(T)))) {
  }

  __device__ explicit operator bool() const { return first_ != nullptr; }

  __device__ Pack<T, kWidth>* at(Place place) const {
    std::byte* address = advance(first_, place.time, time_stride_);
    if (!Addressing::kHasOneRow) address = advance(address, place.row, row_stride_);
    __builtin_assume(__isGlobal(address));
    return reinterpret_cast<Pack<T, kWidth>*>(address);
  }

  // Starts a read into the L2 cache. The offset is in packs.
  __device__ void prefetch(Place place, int offset = 0) const {
    asm volatile("prefetch.global.L2 [%0];" : : "l"(at(place) + offset));
  }

 private:
  __device__ static std::byte* advance(std::byte* address, uint32_t count, Stride stride) {
    if constexpr (sizeof(Stride) == 8) return address + count * stride;
    // The compiler would reorder the sum, into more instructions.
    asm("mad.wide.u32 %0, %1, %2, %0;"
        : "+l"(address)
        : "r"(count), "r"(static_cast<uint32_t>(stride)));
    return address;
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
