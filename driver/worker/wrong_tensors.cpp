#include "driver/worker/wrong_tensors.hpp"

#include <fmt/format.h>

namespace benchrnn {
namespace {

std::string place_of(ref::Tensor tensor, const ref::Index& index) {
  std::string place;
  const auto axes = axes_of(tensor);
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    place += fmt::format("{}{} {}", axis == 0 ? "" : ", ", axes[axis], index[axis]);
  }
  return place;
}

}  // namespace

std::vector<WrongTensor> wrong_tensors(const Findings& findings, const Views& views) {
  std::vector<WrongTensor> all;
  for (const ref::Tensor tensor : ref::kTensors) {
    const Mismatch& mismatch = findings.mismatches[tensor];
    if (!mismatch.is_failure()) continue;
    WrongTensor& wrong = all.emplace_back(name_of(tensor), mismatch.count, views[tensor].elements(),
                                          mismatch.is_partial, mismatch.norm_excess);
    for (const Offender& it : mismatch.worst) {
      wrong.worst.push_back({place_of(tensor, it.index), it.expected, it.got, it.allowed});
    }
  }
  return all;
}

}  // namespace benchrnn
