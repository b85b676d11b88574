#include "driver/check/perturb.hpp"

#include <bit>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "driver/check/perturb.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace benchrnn::HWY_NAMESPACE {

using ref::kLanes;

void perturb_lanes(ref::Channels values, const double* sizes, const uint32_t* keys) {
  double* data = ref::as_doubles(values.data());
  for (size_t at = 0; at < values.size(); ++at, data += kLanes) {
    const double exact = data[0], size = sizes[at] * 0x1p-31;
#pragma omp simd
    for (int lane = 0; lane < kLanes; ++lane) {
      // The finaliser of MurmurHash3.
      uint32_t bits = std::bit_cast<uint32_t>(static_cast<float>(data[lane])) + keys[lane];
      bits = (bits ^ (bits >> 16)) * 0x85ebca6b;
      bits = (bits ^ (bits >> 13)) * 0xc2b2ae35;
      data[lane] += static_cast<int32_t>(bits ^ (bits >> 16)) * size;
    }
    data[0] = exact;
  }
}

void sigmas_of(const double* data, std::span<double> sigmas) {
  for (double& sigma : sigmas) {
    double squares = 0;
#pragma omp simd reduction(+ : squares)
    for (int lane = 0; lane < kLanes; ++lane)
      squares += (data[lane] - data[0]) * (data[lane] - data[0]);
    sigma = std::sqrt(squares * (1.0 / (kLanes - 1)));
    data += kLanes;
  }
}

}  // namespace benchrnn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace benchrnn {

HWY_EXPORT(perturb_lanes);
HWY_EXPORT(sigmas_of);

void perturb(ref::Channels values, std::span<const double> sizes, const LaneKeys& keys) {
  HWY_DYNAMIC_DISPATCH(perturb_lanes)(values, sizes.data(), keys.data());
}

void measure_sigmas(ref::ConstChannels values, std::span<double> sigmas) {
  HWY_DYNAMIC_DISPATCH(sigmas_of)(reinterpret_cast<const double*>(values.data()), sigmas);
}

}  // namespace benchrnn
#endif
