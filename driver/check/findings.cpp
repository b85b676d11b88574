#include "driver/check/findings.hpp"

namespace benchrnn {
namespace {

constexpr size_t kOffendersKept = 5;

void keep_if_bad(std::vector<Offender>& worst, const Offender& offender) {
  if (worst.size() == kOffendersKept && offender.excess <= worst.back().excess) return;
  worst.insert(std::ranges::upper_bound(worst, offender.excess, std::greater(), &Offender::excess),
               offender);
  worst.resize(std::min(worst.size(), kOffendersKept));
}

void keep_if_first(std::optional<Offender>& first, const Offender& offender) {
  if (!first || offender.steps_before < first->steps_before) first = offender;
}

}  // namespace

void Mismatch::add(const Offender& offender) {
  ++count;
  keep_if_bad(worst, offender);
  keep_if_first(first, offender);
}

void Mismatch::merge(const Mismatch& other) {
  count += other.count;
  is_partial = is_partial || other.is_partial;
  for (const Offender& offender : other.worst) keep_if_bad(worst, offender);
  if (other.first) keep_if_first(first, *other.first);
  rms_excess = std::max(rms_excess, other.rms_excess);
  bias_excess = std::max(bias_excess, other.bias_excess);
  error_ratio = std::max(error_ratio, other.error_ratio);
  unjudged += other.unjudged;
  overflows = overflows || other.overflows;
}

void Findings::merge(const Findings& other) {
  for (const ref::Tensor tensor : ref::kTensors) mismatches[tensor].merge(other.mismatches[tensor]);
}

}  // namespace benchrnn
