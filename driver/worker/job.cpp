#include "driver/worker/job.hpp"

#include <fmt/format.h>
#include <omp.h>

#include <algorithm>

#include "driver/check/check.hpp"
#include "driver/data/dump.hpp"
#include "driver/data/memory_limit.hpp"
#include "driver/data/recipe.hpp"
#include "driver/data/user_data.hpp"
#include "driver/host/float_modes.hpp"
#include "driver/model/fault.hpp"
#include "driver/model/stopwatch.hpp"
#include "driver/model/usage_error.hpp"
#include "driver/options/words.hpp"
#include "driver/timing/statistics.hpp"
#include "driver/worker/cost.hpp"
#include "driver/worker/verdict.hpp"

namespace benchrnn {
namespace {

constexpr double kSurelyFits = 32e6;     // bytes; asking what is free would cost more than the case
constexpr double kSurelyDoesNot = 1e15;  // beyond this, sizes would overflow

// On several threads, a small case mostly waits at barriers.
bool gains_by_splitting(const Case& c) {
  return c.is_checked() && !c.is_timed() && c.picks() == Pick::first && c.rerun == Rerun::small &&
         is_small(c) && c.create_context.threads == 0 && c.run_context.threads == 0;
}

Verdict compare_with_reference(const Case& c, const ref::Problem& problem, const Operands& operands,
                               const Filling& filling, const std::string& dump_directory = {}) {
  const ref::Model model(problem, operands.views(), filling.factors);
  Verdict verdict = verdict_on(model, filling.initial_gradients, c.activation_error);
  if (dump_directory.empty()) return verdict;
  // The noisy runs differ without the factors, and a case that reads the dump back has none.
  const ref::Model plain(problem, operands.views(), {});
  dump_outputs(dump_directory, model, filling.initial_gradients,
               element_bounds(plain, filling.initial_gradients, c.activation_error, note_progress));
  return verdict;
}

}  // namespace

Job::Job(Case c, std::vector<std::string> tried) : case_(std::move(c)), tried_(std::move(tried)) {
  result_.status = Status::mistrusted;
  result_.reason = "it was never judged";
}

void Job::stage(const std::function<void()>& work) {
  if (has_verdict_) return;
  const Stopwatch stopwatch;
  try {
    work();
  } catch (const BackendError& error) {
    conclude(error);
  } catch (const Fault& fault) {
    conclude(Status::failed, fault.what(), {fault.word});
    result_.needs_new_worker = fault.spoils_worker;
  } catch (const UsageError& error) {
    conclude(Status::invalid_arguments, error.what(), {"input"});
  } catch (const std::bad_alloc&) {
    skip_for_memory();
  } catch (const std::exception& error) {
    conclude(Status::failed, fmt::format("error in the driver: {}", error.what()), {"driver"});
  }
  if (has_verdict_ && wrong_ == nullptr) runs_.reset();
  result_.milliseconds += stopwatch.milliseconds();
}

void Job::reach(Status status, std::string reason) {
  result_.status = status;
  result_.reason = std::move(reason);
}

void Job::conclude(Status status, std::string reason, std::vector<std::string> faults) {
  has_verdict_ = true;
  reach(status, std::move(reason));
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
    case BENCHRNN_OUT_OF_MEMORY: *error.what() == 0 ? skip_for_memory() : skip(kNoMemory); break;
    case BENCHRNN_UNIMPLEMENTED: conclude(Status::unimplemented, error.what(), {"refusal"}); break;
    default: conclude(Status::failed, fmt::format("backend: {}", error.what()), {"error"});
  }
  result_.lacks_memory = error.status == BENCHRNN_OUT_OF_MEMORY;
  result_.needs_new_worker = error.status == BENCHRNN_BROKEN;
}

bool Job::skip_if_too_large(double bytes) {
  needed_bytes_ = bytes;
  const bool is_checked = case_.checks_memory && case_.mode != Mode::create && bytes > kSurelyFits;
  if (!is_checked && bytes < kSurelyDoesNot) return false;
  const double available = available_bytes();
  if (bytes <= available) return false;
  skip_for_memory(available);
  return true;
}

void Job::skip_for_memory(std::optional<double> available) {
  conclude(Status::skipped, lack_of_memory(needed_bytes_, available));
  result_.lacks_memory = true;
}

void Job::create() {
  stage([&] {
    if (skip_if_too_large(tensor_bytes(case_))) return;
    problem_ = complete_problem(case_);
    read_user_problem(case_, problem_);
    const Stopwatch stopwatch;
    primitive_.emplace(case_, problem_, tried_);
    const benchrnn_plan& plan = primitive_->plan();
    problem_.rounds_gradients_by_step = plan.rounds_gradients_by_step != 0;
    Measurement& measured = result_.measured;
    if (case_.is_timed()) measured.create_ms = stopwatch.milliseconds();
    measured.implementation = primitive_->implementation();
    measured.threads = primitive_->threads();
    is_split_ = plan.is_reentrant != 0 && measured.threads > 1 && gains_by_splitting(case_);
    measured.workspace_bytes = static_cast<int64_t>(plan.workspace_bytes);
    measured.scratch_bytes = static_cast<int64_t>(plan.scratch_bytes);
    if (case_.refuses_reference_implementation &&
        measured.implementation.find("ref") != std::string::npos) {
      return conclude(Status::failed, "a reference implementation was chosen", {"reference"});
    }
    const uint64_t on_host = case_.device().is_gpu ? 0 : plan.workspace_bytes + plan.scratch_bytes;
    const double own = driver_bytes(case_, omp_get_max_threads(), primitive_->is_stateless());
    if (!skip_if_too_large(own + static_cast<double>(on_host + plan.copy_bytes))) widen_guards();
  });
}

void Job::widen_guards() {
  const size_t largest = primitive_->largest_buffer(), guard = guard_bytes(largest, needed_bytes_);
  primitive_->set_guard_bytes(guard);
  if (guard >= largest || !case_.is_checked()) return;
  result_.lacks_memory = true;
  result_.add_note(fmt::format(
      "may miss a stray access over {} bytes from a buffer: ulimit -v leaves no room for more",
      guard));
}

void Job::compile() {
  stage([&] {
    const Stopwatch stopwatch;
    primitive_->prepare();
    if (case_.is_timed()) result_.measured.prepare_ms = stopwatch.milliseconds();
    if (case_.mode == Mode::create) reach(Status::initialized);
  });
}

void Job::fill() {
  stage([&] {
    if (case_.mode == Mode::create || (case_.is_timed() && !case_.is_checked())) return;
    runs_.emplace(case_, problem_, *primitive_);
    if (!case_.dump_directory.empty())
      dump_inputs(case_.dump_directory, problem_, runs_->first().views());
  });
}

void Job::load_in_region(void (Runs::*load)()) {
  if (!is_split()) return;
  stage([&] { std::invoke(load, *runs_); });
  // A load that was never stored may hold memory that belongs to this thread.
  if (has_verdict_) release();
}

void Job::run_decoy() { load_in_region(&Runs::run_decoy); }

void Job::execute() {
  if (!runs_) return;
  stage([&] {
    if (is_split_) return runs_->run_real();
    runs_->run_decoy();
    runs_->run_real();
    runs_->run_again();
    runs_->require_repeatable();
    if (!case_.is_checked()) reach(case_.mode == Mode::bitwise ? Status::passed : Status::executed);
  });
  check_threads();
}

void Job::run_again() { load_in_region(&Runs::run_again_on_one_thread); }

void Job::run_again_and_judge() {
  run_again();
  if (is_split() && !runs_->do_results_differ()) judge();
}

// One thread may add in another order than several, so its results are never judged.
void Job::repeat() {
  if (!is_split() || !runs_->do_results_differ()) return;
  stage([&] {
    runs_->run_again();
    runs_->require_repeatable();
  });
  check_threads();
}

void Job::run_stages() {
  for (const auto next : {&Job::create, &Job::compile, &Job::fill, &Job::run_decoy, &Job::execute,
                          &Job::run_again, &Job::repeat, &Job::judge, &Job::diagnose})
    (this->*next)();
}

void Job::check(const Operands& operands, const Filling& filling) {
  const Verdict verdict =
      compare_with_reference(case_, problem_, operands, filling, case_.dump_directory);
  result_.error_ratio = std::max(result_.error_ratio, verdict.error_ratio);
  if (verdict.has_failure()) {
    result_.wrong_tensors = verdict.wrong_tensors;
    result_.explaining_activation_error = verdict.explaining_activation_error;
    std::vector<std::string> names;
    for (const WrongTensor& wrong : result_.wrong_tensors) names.push_back(wrong.tensor);
    conclude(Status::failed, "wrong " + join(Names(names.begin(), names.end()), ", "), names);
  } else if (!verdict.mistrust.empty()) {
    reach(Status::mistrusted, verdict.mistrust);
  } else if (!was_checked_) {
    reach(Status::passed);
  }
  was_checked_ = true;
}

void Job::judge() {
  if (!runs_) return;
  stage([&] {
    if (!case_.is_checked()) return;
    for (const Operands* operands : runs_->results()) {
      check(*operands, runs_->filling());
      if (!has_verdict_) continue;
      if (runs_->has_decoy()) wrong_ = operands;
      return;
    }
    runs_->require_steady_decoy();
  });
  if (wrong_ == nullptr) runs_.reset();
}

void Job::diagnose() {
  if (wrong_ == nullptr) return;
  try {
    const auto fresh = runs_->run_afresh(*wrong_);
    if (fresh && !compare_with_reference(case_, problem_, *fresh, runs_->filling()).has_failure()) {
      result_.add_note(
          "is right when a new primitive runs it once: look for a race, or for something kept "
          "from an earlier load or run");
    }
  } catch (const std::exception&) {
    // The verdict stands, but this process may not be fit to go on.
    result_.needs_new_worker = true;
  }
  wrong_ = nullptr;
  runs_.reset();
}

// It runs whatever the verdict, so that the next case is not blamed.
void Job::check_threads() {
  const std::string_view change = float_mode_change_in_threads();
  if (change.empty() || result_.needs_new_worker) return;
  conclude(Status::failed, fmt::format("the backend {} in another thread", change),
           {"environment"});
  result_.needs_new_worker = true;
  runs_.reset();
}

TimedSide Job::timed_side() {
  return {case_, problem_, *primitive_, timed_.emplace(case_, problem_, *primitive_),
          result_.measured};
}

void Job::judge_timed_runs() {
  stage([&] {
    if (!case_.is_checked()) return reach(Status::executed);
    require_undamaged(timed_->operands());
    check(timed_->operands(), timed_->filling());
    if (has_verdict_) result_.reason += " after the timed runs";
  });
  timed_.reset();
  if (!has_verdict_) return;
  result_.is_from_timing = true;
  result_.measured.time = {};
}

void Job::time(Job* baseline, double risk) {
  if (has_verdict_) return;
  stage([&] {
    std::vector<TimedSide> sides{timed_side()};
    if (baseline != nullptr) sides.push_back(baseline->timed_side());
    time_interleaved(sides, risk);
  });
  check_threads();
  judge_timed_runs();
  if (baseline == nullptr || has_verdict_) return;
  baseline->judge_timed_runs();
  if (!baseline->can_be_timed()) return note_missing_baseline(*baseline);
  result_.baseline = baseline->result_.measured;
  result_.ratio =
      estimate_paired_ratio(result_.measured.time.samples, result_.baseline.time.samples, risk);
  result_.ratio.busy = result_.measured.time.busy;
}

void Job::note_missing_baseline(const Job& baseline) {
  const Result& other = baseline.result_;
  result_.add_note(
      fmt::format("has no baseline, which was {} ({})", name_of(other.status), other.reason));
  result_.needs_new_worker = other.needs_new_worker;
}

}  // namespace benchrnn
