#include "native/implementations.hpp"

#include <algorithm>
#include <map>

namespace benchrnn::native {
namespace {

using Families = std::map<std::string, Schedule>;

Families fastest_by_family(const std::vector<Schedule>& all) {
  Families families;
  for (const Schedule& schedule : all) {
    Schedule& best = families.try_emplace(family_of(schedule), schedule).first->second;
    if (schedule.nanoseconds < best.nanoseconds) best = schedule;
  }
  return families;
}

const Families::value_type& fastest_of(const Families& families) {
  return *std::ranges::min_element(families, {},
                                   [](const auto& each) { return each.second.nanoseconds; });
}

// A family that has only a forward pass takes the fastest backward.
std::vector<Implementation> ranked(const benchrnn_problem& problem, const Chip& chip) {
  const Products products = fastest_products(problem, chip);
  const Families forward = fastest_by_family(schedules(problem, BENCHRNN_FORWARD, chip));
  const Families backward = problem.purpose == BENCHRNN_GRADIENTS
                                ? fastest_by_family(schedules(problem, BENCHRNN_BACKWARD, chip))
                                : Families{{"", {}}};
  const auto& [first_name, first] = fastest_of(forward);
  const auto& [second_name, second] = fastest_of(backward);
  std::vector<Implementation> all;
  for (const auto& [name, schedule] : forward)
    all.push_back({name, products, schedule, backward.contains(name) ? backward.at(name) : second});
  if (backward.contains(first_name) && first_name != second_name)
    all.push_back({"hybrid", products, first, second});
  std::ranges::stable_sort(all, {}, [](const Implementation& each) {
    return each.forward.nanoseconds + each.backward.nanoseconds;
  });
  return all;
}

}  // namespace

std::string family_of(const Schedule& schedule) {
  std::string name = "stepwise";
  if (schedule.as<SingleStep>() != nullptr) name = "single_step";
  if (const auto* tiling = schedule.as<persistent::Tiling>())
    name = tiling->is_vector ? "vector" : "persistent:grid";
  if (schedule.as<cluster::Tiling>() != nullptr) name = "cluster";
  if (schedule.as<fused::Tiling>() != nullptr) name = "fused";
  if (schedule.as<wide::Tiling>() != nullptr) name = "wide";
  return schedule.is_wavefront ? name + "+wavefront" : name;
}

std::vector<Implementation> implementations(const benchrnn_problem& problem, const Chip& chip) {
  const std::vector<Implementation> plain = ranked(problem, chip);
  std::vector<Implementation> all = plain;
  for (Implementation each : plain) {
    const bool is_wavefront = each.forward.is_wavefront || each.backward.is_wavefront;
    each.name += "+recompute";
    each.recomputes = true;
    if (problem.purpose != BENCHRNN_INFERENCE && !is_wavefront) all.push_back(each);
  }
  return all;
}

}  // namespace benchrnn::native
