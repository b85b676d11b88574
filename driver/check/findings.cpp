#include "driver/check/findings.hpp"

#include <cmath>

#include "driver/check/bounds.hpp"

namespace benchrnn {
namespace {

constexpr size_t kOffendersKept = 5;

void keep_if_bad(std::vector<Offender>& worst, const Offender& offender) {
  if (worst.size() == kOffendersKept && offender.excess() <= worst.back().excess()) return;
  worst.insert(
      std::ranges::upper_bound(worst, offender.excess(), std::greater(), &Offender::excess),
      offender);
  worst.resize(std::min(worst.size(), kOffendersKept));
}

}  // namespace

double Offender::excess() const { return ratio_of(std::abs(got - expected), allowed); }

void Mismatch::add(const Offender& offender) {
  ++count;
  keep_if_bad(worst, offender);
}

void Mismatch::merge(const Mismatch& other) {
  count += other.count;
  is_partial = is_partial || other.is_partial;
  norm_excess = std::max(norm_excess, other.norm_excess);
  for (const Offender& offender : other.worst) keep_if_bad(worst, offender);
}

bool Findings::is_grossly_wrong() const {
  constexpr double kGross = 100;
  return has_failure() && std::ranges::all_of(mismatches, [](const Mismatch& mismatch) {
           return !mismatch.is_failure() || mismatch.norm_excess > kGross ||
                  (mismatch.count > 0 && mismatch.worst[0].excess() > kGross);
         });
}

void Findings::note_ratio(double ratio) { error_ratio = std::max(error_ratio, ratio); }

void Findings::note_norm(ref::Tensor tensor, double ratio) {
  note_ratio(ratio);
  double& excess = mismatches[tensor].norm_excess;
  if (ratio > 1) excess = std::max(excess, ratio);
}

void Findings::doubt_because(const std::string& reason) {
  if (doubt.empty()) doubt = reason;
}

void Findings::merge(const Findings& other) {
  for (const ref::Tensor tensor : ref::kTensors) mismatches[tensor].merge(other.mismatches[tensor]);
  doubt_because(other.doubt);
  drowned_rows += other.drowned_rows;
  has_lost_track = has_lost_track || other.has_lost_track;
  note_ratio(other.error_ratio);
}

}  // namespace benchrnn
