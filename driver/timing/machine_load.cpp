#include "driver/timing/machine_load.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace benchrnn {
namespace {

constexpr double kBusyShare = 0.1;

std::map<std::string, double> seconds_waited() {
  std::map<std::string, double> waited;
  std::error_code ignored;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task", ignored)) {
    double running = 0, waiting = 0;  // in nanoseconds
    std::ifstream(thread.path() / "schedstat") >> running >> waiting;
    waited[thread.path().filename()] = 1e-9 * waiting;
  }
  return waited;
}

}  // namespace

MachineLoad::MachineLoad() : waited_(seconds_waited()) {}

bool MachineLoad::is_busy() const {
  const double limit = kBusyShare * stopwatch_.seconds();
  return std::ranges::any_of(seconds_waited(), [&](const auto& thread) {
    const auto earlier = waited_.find(thread.first);
    return thread.second - (earlier == waited_.end() ? 0 : earlier->second) > limit;
  });
}

}  // namespace benchrnn
