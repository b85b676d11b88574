// Whether a time can be the time of the whole pass. Each bound is generous, so that no honest
// kernel comes near it.
#pragma once

#include <string>

#include "driver/host/primitive.hpp"

namespace benchrnn {

// The least time in which that many cores, or one GPU, could do the problem's matrix products.
double least_seconds(const Case& c, const ref::Problem& problem, int cores);

// The most that store() may take if it only copies. It grows with what load() and one run took.
double most_store_seconds(const Case& c, double load_seconds, double run_seconds);

// Compares a backend's own clock with the driver's. They need agree in only one run, since the
// process may be descheduled in any.
class ClockCheck {
 public:
  explicit ClockCheck(const Case& c);

  void add(const PassTime& time);
  // Empty if they agreed.
  [[nodiscard]] std::string violation() const;

 private:
  double overhead_seconds_, largest_factor_;
  bool has_agreed_ = false;
  PassTime last_{};
};

}  // namespace benchrnn
