#include "bugs.hpp"

#include <algorithm>

namespace test_backend {
namespace {

void add_bug(std::vector<Bug>& bugs, const Kind& kind, const std::string& name, int target) {
  bugs.push_back({name, &kind, target, false});
  const bool reaches_forward = kind.targets == 0 || has_role(target, role::forward_input);
  if (kind.harm == Harm::computation && reaches_forward) {
    bugs.push_back({name + ":backward", &kind, target, true});
  }
}

void add_bugs(std::vector<Bug>& bugs, const Kind& kind) {
  const std::string name(kind.name);
  if (kind.targets == 0) add_bug(bugs, kind, name, BENCHRNN_DST_LAYER);
  for (int id = 0; id < BENCHRNN_TENSOR_COUNT; ++id) {
    const auto has_axis = [&](char letter) { return axis_of(id, letter) >= 0; };
    if (has_role(id, kind.targets) && std::ranges::all_of(kind.axes, has_axis)) {
      add_bug(bugs, kind, name + ":" + std::string(tensor_table[id].name), id);
    }
  }
}

}  // namespace

bool Bug::applies(const benchrnn_problem& problem, const benchrnn_plan& plan) const {
  const benchrnn_tensor& tensor = problem.tensors[target];
  const auto is_long = [&](char letter) { return tensor.dims[axis_of(target, letter)] > 1; };
  return tensor.rank > 0 && std::ranges::all_of(kind->axes, is_long) &&
         (!backward_only || problem.purpose == BENCHRNN_GRADIENTS) &&
         (kind->applies == nullptr || kind->applies({problem, plan, tensor}));
}

const std::vector<Bug>& all_bugs() {
  static const std::vector<Bug> bugs = [] {
    std::vector<Bug> list;
    for (const Kind& kind : all_kinds()) add_bugs(list, kind);
    return list;
  }();
  return bugs;
}

}  // namespace test_backend
