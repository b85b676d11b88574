// Lets scripts/benchmarks/gpu_fit.py work out the native estimates under other constants. It needs
// no GPU. The constants are numbered in the order of their first use.
#include <algorithm>
#include <unordered_map>
#include <vector>

#include "native/fitted.hpp"
#include "native/schedules.hpp"

namespace {

using namespace benchrnn::native;

std::vector<std::source_location> places;
const double* trial_factors = nullptr;

double scaled(double value, const std::source_location& place) {
  static std::unordered_map<uint64_t, size_t> numbers;
  const uint64_t key = (std::hash<const void*>()(place.file_name()) << 24U) +
                       (uint64_t{place.line()} << 8U) + place.column();
  const auto [entry, is_new] = numbers.try_emplace(key, places.size());
  if (is_new) places.push_back(place);
  return value * trial_factors[entry->second];
}

}  // namespace

#pragma GCC visibility push(default)

// `chosen` are places among the schedules of the problem's last pass.
extern "C" void trial_estimates(const benchrnn_problem* problem, const Chip* chip,
                                const double* factors, const int64_t* chosen, int64_t count,
                                double* nanoseconds) {
  trial_factors = factors;
  trial_value = scaled;
  const std::vector<Schedule> all = schedules(
      *problem, problem->purpose == BENCHRNN_GRADIENTS ? BENCHRNN_BACKWARD : BENCHRNN_FORWARD,
      *chip);
  std::transform(chosen, chosen + count, nanoseconds,
                 [&](int64_t place) { return all.at(static_cast<size_t>(place)).nanoseconds; });
}

// The file of a constant, or null past the last.
extern "C" const char* constant_place(size_t number, unsigned* line, unsigned* column) {
  if (number >= places.size()) return nullptr;
  *line = places[number].line();
  *column = places[number].column();
  return places[number].file_name();
}

#pragma GCC visibility pop
