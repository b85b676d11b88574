#include "driver/worker/run_cases.hpp"

#include <omp.h>

#include <algorithm>

#include "driver/host/activity.hpp"
#include "driver/host/module.hpp"
#include "driver/model/usage_error.hpp"
#include "driver/options/repro.hpp"
#include "driver/worker/group.hpp"
#include "driver/worker/job.hpp"

namespace benchrnn {
namespace {

Result describe(const Case& c) {
  const WorkingOn working(0);
  const InBackend in_backend;
  try {
    const Module& module = module_for(c);
    return {.status = Status::passed,
            .reason = module.description,
            .has_own_threads = (module.backend->features & BENCHRNN_OWN_THREADS) != 0};
  } catch (const UsageError& error) {
    return {.status = Status::failed, .reason = error.what()};
  }
}

// Tries implementations as --pick-impl asks, and returns the job whose result is the case's. It has
// been timed only if that was needed to pick it. With `will_be_timed`, it still has its primitive.
std::unique_ptr<Job> pick(const Case& c, bool will_be_timed) {
  std::unique_ptr<Job> best;
  std::vector<std::string> tried;
  std::string note;
  double milliseconds = 0;
  // A GPU may not hold two candidates, so the best is created again at the end.
  const bool holds_one = c.device().is_gpu;
  bool can_time_best = false;
  while (true) {
    if (best && holds_one) best->release();
    auto job = std::make_unique<Job>(c, tried);
    job->run_stages();
    if (c.picks() != Pick::first && c.is_timed()) job->time(nullptr, 0);
    const Result& result = job->result();
    const std::string name = result.measured.implementation;
    milliseconds += result.milliseconds;
    const bool ends_search =
        result.needs_new_worker || (c.picks() == Pick::all && is_failure(result.status));
    const bool is_last =
        c.picks() == Pick::first || name.empty() || std::ranges::count(tried, name) > 0;
    if (!name.empty()) {
      note += (tried.empty() ? "tried " : ", ") + name + " " + std::string(name_of(result.status));
      tried.push_back(name);
    }
    const bool is_better =
        job->can_be_timed() &&
        (!can_time_best || (c.picks() == Pick::all && result.status > best->result().status) ||
         result.measured.time.median < best->result().measured.time.median);
    if (!best || ends_search || is_better) {
      can_time_best = job->can_be_timed();
      best = std::move(job);
    }
    if (ends_search || is_last) break;
  }
  if (can_time_best && !best->can_be_timed() && will_be_timed) {
    best->create();
    best->compile();
  }
  best->result().milliseconds = milliseconds;
  if (c.picks() != Pick::first) best->result().add_note(note);
  return best;
}

Result run_alone(const Case& c, const Request& request) {
  const WorkingOn working(0);
  const std::unique_ptr<Job> job = pick(c, !request.against.empty());
  if (!c.is_timed() || !job->can_be_timed()) return job->result();
  std::unique_ptr<Job> baseline;
  if (!request.against.empty()) {
    // The implementation filters name the first backend's implementations.
    Case other = c;
    other.backend = request.against;
    if (other.backend != c.backend) other.wanted = other.globally_wanted = "";
    other.dump_directory.clear();
    other.is_baseline = true;
    baseline = pick(other, true);
    if (!baseline->can_be_timed()) {
      job->note_missing_baseline(*baseline);
      baseline.reset();
    }
  }
  if (baseline || !job->result().is_timed()) job->time(baseline.get(), request.risk);
  return job->result();
}

}  // namespace

void run_cases(const Request& request, const ResultSink& send) {
  omp_set_num_threads(request.threads);
  std::vector<Case> cases(request.cases.size());
  std::ranges::transform(request.cases, cases.begin(), case_from_words);
  const Case& first = cases[0];
  if (request.only_describe) return send({describe(first)});
  if (first.is_timed() || first.picks() != Pick::first) return send({run_alone(first, request)});
  run_group(std::move(cases), send);
}

}  // namespace benchrnn
