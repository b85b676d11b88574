#include "driver/worker/job.hpp"

#include <fmt/format.h>
#include <omp.h>

#include <algorithm>

#include "driver/check/check.hpp"
#include "driver/data/memory_limit.hpp"
#include "driver/data/recipe.hpp"
#include "driver/data/user_data.hpp"
#include "driver/model/stopwatch.hpp"
#include "driver/model/usage_error.hpp"
#include "driver/options/words.hpp"
#include "driver/timing/statistics.hpp"

#include "driver/worker/cost.hpp"
#include "driver/worker/wrong_tensors.hpp"

namespace benchrnn {
namespace {

// Below the first, asking how much memory is free costs more than the case. Past the second, sizes
// would overflow.
constexpr double kSurelyFits = 32e6, kSurelyDoesNot = 1e15;

// Finite, unlike the first run's poison, and in the other end's place.
constexpr BufferStyle kSecondStyle{GuardedEnd::front, std::byte{0x7B}};

Status status_if_all_goes_well(const Case& c) {
  if (c.mode == Mode::create) return Status::initialized;
  return c.is_checked() || c.mode == Mode::bitwise ? Status::passed : Status::executed;
}

}  // namespace

Job::Job(Case c, std::vector<std::string> tried) : case_(std::move(c)), tried_(std::move(tried)) {
  result_.status = status_if_all_goes_well(case_);
}

void Job::stage(const std::function<void()>& work) {
  if (has_verdict_) return;
  const Stopwatch stopwatch;
  try {
    work();
  } catch (const BackendError& error) {
    conclude(error);
  } catch (const UsageError& error) {
    conclude(Status::invalid_arguments, error.what(), {"input"});
  } catch (const std::bad_alloc&) {
    conclude(Status::failed, "out of memory in the driver", {"memory"});
  } catch (const std::exception& error) {
    conclude(Status::failed, fmt::format("error in the driver: {}", error.what()), {"driver"});
  }
  result_.milliseconds += stopwatch.milliseconds();
}

void Job::conclude(Status status, std::string reason, std::vector<std::string> faults) {
  has_verdict_ = true;
  result_.status = status;
  result_.reason = std::move(reason);
  result_.faults = std::move(faults);
}

void Job::conclude(const BackendError& error) {
  const auto skip = [&](std::string_view kind) {
    conclude(Status::skipped,
             fmt::format("{}{}{}", kind, *error.what() == 0 ? "" : ": ", error.what()));
  };
  // Once a backend has accepted a problem, only a lack of memory excuses it.
  switch (primitive_ && error.status != BENCHRNN_OUT_OF_MEMORY ? BENCHRNN_FAILED : error.status) {
    case BENCHRNN_UNSUPPORTED: skip("Case not supported"); break;
    case BENCHRNN_UNSUPPORTED_TYPE: skip("Data type not supported"); break;
    case BENCHRNN_NOT_SELECTED: conclude(Status::skipped, "Skip-impl option hit"); break;
    case BENCHRNN_OUT_OF_MEMORY: skip(kNoMemory); break;
    case BENCHRNN_UNIMPLEMENTED: conclude(Status::unimplemented, error.what(), {"refusal"}); break;
    default: conclude(Status::failed, fmt::format("backend: {}", error.what()), {"error"});
  }
  result_.needs_new_worker = error.status == BENCHRNN_BROKEN;
}

bool Job::skip_if_too_large(double bytes) {
  const bool is_checked = case_.checks_memory && case_.mode != Mode::create && bytes > kSurelyFits;
  if (!is_checked && bytes < kSurelyDoesNot) return false;
  const double available = available_bytes();
  if (bytes <= available) return false;
  conclude(Status::skipped, fmt::format("{}: needs {:.3g} GB, and {:.3g} GB is free", kNoMemory,
                                        bytes / 1e9, available / 1e9));
  return true;
}

void Job::create() {
  stage([&] {
    if (skip_if_too_large(tensor_bytes(case_))) return;
    problem_ = complete_problem(case_);
    const Stopwatch stopwatch;
    primitive_.emplace(case_, problem_, tried_);
    const benchrnn_plan& plan = primitive_->plan();
    Measurement& measured = result_.measured;
    if (case_.is_timed()) measured.create_ms = stopwatch.milliseconds();
    measured.implementation = primitive_->implementation();
    measured.threads = primitive_->threads();
    measured.workspace_bytes = static_cast<int64_t>(plan.workspace_bytes);
    measured.scratch_bytes = static_cast<int64_t>(plan.scratch_bytes);
    if (case_.refuses_reference_implementation &&
        measured.implementation.find("ref") != std::string::npos) {
      return conclude(Status::failed, "a reference implementation was chosen", {"reference"});
    }
    const uint64_t on_host = case_.device().is_gpu ? 0 : plan.workspace_bytes + plan.scratch_bytes;
    skip_if_too_large(driver_bytes(case_, omp_get_max_threads()) +
                      static_cast<double>(on_host + plan.copy_bytes));
  });
}

bool Job::runs_twice() const {
  if (!case_.is_checked()) return case_.mode == Mode::bitwise;
  return case_.rerun == Rerun::always || (case_.rerun == Rerun::small && is_small(case_));
}

Operands Job::filled(const BufferStyle& style) {
  Operands operands(primitive_->shapes(), primitive_->plan().alignment, style);
  filling_ = fill_inputs(case_, problem_, operands.views());
  operands.seal();
  return operands;
}

void Job::compile() {
  stage([&] {
    const Stopwatch stopwatch;
    primitive_->prepare();
    if (case_.is_timed()) result_.measured.prepare_ms = stopwatch.milliseconds();
  });
}

void Job::fill() {
  stage([&] {
    if (case_.mode == Mode::create || (case_.is_timed() && !case_.is_checked())) return;
    first_ = filled({});
    if (!case_.dump_directory.empty()) dump_inputs(case_.dump_directory, first_->views());
    if (!runs_twice()) return;
    // A kernel may add in another order at another alignment, and --mode=B has no reference to ask.
    BufferStyle style = kSecondStyle;
    if (case_.mode == Mode::bitwise) style.guarded_end = first_->style().guarded_end;
    second_.emplace(primitive_->shapes(), primitive_->plan().alignment, style);
    second_->copy_inputs_from(*first_, !case_.overwrites());
    second_->seal();
  });
}

void Job::execute() {
  stage([&] {
    if (first_) primitive_->execute(*first_);
    if (!second_) return;
    primitive_->execute(*second_);
    compare_runs();
  });
}

// Runs that differ only through their buffers' places or poison are each compared with the
// reference.
void Job::compare_runs() {
  const auto different = first_->find_difference(*second_);
  do_runs_differ_ = different.has_value();
  const bool must_repeat = primitive_->plan().varies_between_runs == 0 || case_.is_deterministic();
  if (!different || (!must_repeat && case_.is_checked())) return;
  const auto repeats = [&](const Operands& earlier) {
    const Operands again = filled(earlier.style());
    primitive_->execute(again);
    return !again.find_difference(earlier);
  };
  if (case_.is_checked() && repeats(*second_) && repeats(*first_)) return;
  conclude(Status::failed, name_of(*different) + " differs from run to run", {"unrepeatable"});
}

bool Job::has_damage(const Operands& operands) {
  const auto damage = operands.find_damage();
  if (!damage) return false;
  const std::string name = name_of(damage->tensor);
  conclude(Status::failed, fmt::format("{} {}", name, damage->what), {"damaged:" + name});
  return true;
}

void Job::check(const Operands& operands) {
  const ref::Model model(problem_, operands.views(), filling_.factors);
  const Findings findings = check_outputs(model, filling_.initial_gradients);
  result_.error_ratio = std::max(result_.error_ratio, findings.error_ratio);
  if (!case_.dump_directory.empty() && (findings.has_failure() || &operands == &*first_)) {
    dump_outputs(case_.dump_directory, model, filling_.initial_gradients);
  }
  if (findings.has_failure()) {
    result_.wrong_tensors = wrong_tensors(findings, operands.views());
    std::vector<std::string> names;
    for (const WrongTensor& wrong : result_.wrong_tensors) names.push_back(wrong.tensor);
    conclude(Status::failed, "wrong " + join(Names(names.begin(), names.end()), ", "), names);
  } else if (!findings.doubt.empty()) {
    result_.status = Status::mistrusted;
    result_.reason = findings.doubt;
  }
}

void Job::judge() {
  stage([&] {
    if (!first_ || has_damage(*first_) || (second_ && has_damage(*second_))) return;
    if (!case_.is_checked()) return;
    check(*first_);
    if (do_runs_differ_ && !has_verdict_) check(*second_);
  });
  first_.reset();
  second_.reset();
  filling_ = {};
}

TimedSide Job::timed_side() { return {case_, problem_, *primitive_, result_.measured}; }

void Job::time(Job* baseline, double risk) {
  stage([&] {
    std::vector<TimedSide> sides{timed_side()};
    if (baseline != nullptr) sides.push_back(baseline->timed_side());
    time_interleaved(sides, risk);
    if (baseline == nullptr) return;
    result_.baseline = baseline->result_.measured;
    result_.ratio =
        estimate_paired_ratio(result_.measured.time.samples, result_.baseline.time.samples, risk);
  });
}

}  // namespace benchrnn
