#include "driver/worker/verdict.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "driver/check/check.hpp"
#include "driver/check/noise_model.hpp"
#include "driver/host/activity.hpp"
#include "ref/cells/cell.hpp"

namespace benchrnn {
namespace {

std::vector<int64_t> index_in(ref::Tensor tensor, const Offender& offender) {
  return {offender.index.begin(), offender.index.begin() + std::ssize(axes_of(tensor))};
}

WrongElement element_of(const ref::Model& model, ref::Tensor tensor, const Offender& offender) {
  std::string place;
  const auto axes = axes_of(tensor);
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    const int64_t at = offender.index[axis];
    place += fmt::format("{}{} {}", axis == 0 ? "" : ", ", axes[axis], at);
    const std::string name = axes[axis] == "gate" ? gate_name(model, tensor, at) : "";
    if (!name.empty()) place += fmt::format(" ({})", name);
  }
  return {place, offender.expected, offender.got, offender.allowed, index_in(tensor, offender)};
}

std::vector<WrongTensor> wrong_tensors(const Findings& findings, const ref::Model& model) {
  std::vector<WrongTensor> all;
  for (const ref::Tensor tensor : ref::kTensors) {
    const Mismatch& mismatch = findings.mismatches[tensor];
    if (!mismatch.is_failure()) continue;
    WrongTensor& wrong =
        all.emplace_back(name_of(tensor), mismatch.count, model.tensors[tensor].elements(),
                         mismatch.is_partial, mismatch.rms_excess, mismatch.bias_excess);
    if (mismatch.first && axes_of(tensor)[0] == "step") {
      const ref::Index& index = mismatch.first->index;
      wrong.first = fmt::format("step {}, row {}", index[0], index[1]);
      wrong.first_index = index_in(tensor, *mismatch.first);
    }
    for (const Offender& offender : mismatch.worst)
      wrong.worst.push_back(element_of(model, tensor, offender));
  }
  return all;
}

std::string mistrust_reason(const Findings& findings, const ref::Model& model) {
  double all = 0, unjudged = 0;
  std::vector<std::string> noisy, overflowing, causes;
  for (const ref::Tensor tensor : ref::kTensors) {
    if (!model.tensors[tensor] || !ref::is_output(tensor)) continue;
    const Mismatch& mismatch = findings.mismatches[tensor];
    all += static_cast<double>(model.tensors[tensor].elements());
    unjudged += static_cast<double>(mismatch.unjudged);
    if (mismatch.unjudged > 0)
      (mismatch.overflows ? overflowing : noisy).push_back(name_of(tensor));
  }
  if (unjudged == 0) return {};
  if (!noisy.empty())
    causes.push_back(fmt::format("rounding noise hides the signal in {}", fmt::join(noisy, ", ")));
  if (!overflowing.empty())
    causes.push_back(fmt::format("values overflow their type in {}", fmt::join(overflowing, ", ")));
  // Rounded down, so that it never reads 100%.
  return fmt::format("{:.1f}% of the outputs judged; {}",
                     std::floor(1000 * (1 - unjudged / all)) / 10, fmt::join(causes, "; "));
}

// An activation's error reaches many of a row's outputs, and not the parameters' gradients alone.
bool is_widespread(const Findings& findings, const ref::Model& model) {
  return std::ranges::any_of(ref::kTensors, [&](ref::Tensor tensor) {
    const Mismatch& mismatch = findings.mismatches[tensor];
    const bool is_lone = mismatch.count == 1 && model.tensors[tensor].elements() > 1;
    return role_of(tensor) != ref::Role::parameter && !is_lone &&
           (mismatch.count > 0 || mismatch.rms_excess > 0);
  });
}

// A wider activation error under which nothing fails, if a fast-math kernel could have it; or 0.
double explaining_activation_error(const ref::Model& model, const InitialGradients& initial,
                                   double activation_error, const Findings& findings) {
  // Twice the error of the GPU's tanh.approx instruction.
  constexpr double kWidest = 16384;
  // An error under that of storing the result would widen no bound.
  const double stored = model.storage().roundoff() / kRoundoff / 4;
  const double least = std::max(activation_error, stored) * findings.error_ratio();
  const auto explains = [&](double wider) {
    return !check_outputs(model, initial, wider, note_progress).has_failure();
  };
  if (!model.problem.has_activation() || !is_widespread(findings, model)) return 0;
  if (!(least < kWidest) || !explains(kWidest)) return 0;
  double wider = std::exp2(std::ceil(std::log2(std::max(least, 1.0))));
  while (wider < kWidest && !explains(wider)) wider *= 2;
  return wider;
}

}  // namespace

Verdict verdict_on(const ref::Model& model, const InitialGradients& initial,
                   double activation_error) {
  const Findings findings = check_outputs(model, initial, activation_error, note_progress);
  Verdict verdict{wrong_tensors(findings, model), mistrust_reason(findings, model),
                  findings.error_ratio()};
  if (findings.has_failure()) {
    verdict.explaining_activation_error =
        explaining_activation_error(model, initial, activation_error, findings);
  }
  return verdict;
}

}  // namespace benchrnn
