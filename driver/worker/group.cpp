// Creating, compiling, filling and checking a small case cannot use a second thread, so those
// stages overlap those of other cases. The primitives run one at a time, each on all the threads.
#include "driver/worker/group.hpp"

#include <omp.h>

#include <atomic>
#include <deque>
#include <mutex>
#include <semaphore>
#include <thread>

#include "driver/data/memory_limit.hpp"
#include "driver/data/regions.hpp"
#include "driver/host/activity.hpp"
#include "driver/worker/heap.hpp"
#include "driver/worker/job.hpp"

namespace benchrnn {
namespace {

class Group {
 public:
  Group(std::vector<Case> cases, const ResultSink& send)
      : send_(send), count_(static_cast<int>(cases.size())) {
    for (int at = 0; at < count_; ++at)
      jobs_.emplace_back(std::move(cases[at])).result().index = at;
  }

  void run() {
    if (count_ == 1 || omp_get_max_threads() == 1) {
      // One case after another keeps its data in the caches.
      for (int at = 0; at < count_; ++at) {
        for (const Stage stage : kJobStages) advance(at, stage);
        advance(at, &Job::release);
      }
    } else {
      set_up();
      in_turn(&Job::execute);
      judge_side_by_side();
      in_turn(&Job::diagnose);
      in_turn(&Job::release);
    }
    std::vector<Result> results;
    for (Job& job : jobs_) {
      if (!is_failure(job.result().status)) results.push_back(std::move(job.result()));
    }
    if (is_unfit_ || results.empty()) return;
    results.back().needs_new_worker = is_short_of_address_space();
    send_(results);
  }

 private:
  using Stage = void (Job::*)();

  void advance(int at, Stage stage) {
    if (is_unfit_) return;
    const std::scoped_lock turn(turns_[at]);
    const WorkingOn working(at);
    const Result& result = jobs_[at].result();
    const bool had_failed = jobs_[at].has_failed();
    (jobs_[at].*stage)();
    if (had_failed || !jobs_[at].has_failed()) return;
    if (result.needs_new_worker) is_unfit_ = true;
    const std::scoped_lock sending(send_mutex_);
    send_({result});
  }

  void in_turn(Stage stage) {
    for (int at = 0; at < count_; ++at) advance(at, stage);
  }

  void judge_side_by_side() {
#pragma omp parallel for schedule(dynamic)
    for (int at = 0; at < count_; ++at) advance(at, &Job::judge);
  }

  // Inside a parallel region oneDNN would plan for one thread, so the helpers are plain threads.
  // Compilers slow each other down, so this thread fills before it joins them.
  void set_up() {
    const int threads = omp_get_max_threads();
    std::counting_semaphore<> created(0);
    std::atomic<int> compiled = 0, unfilled = count_;
    const auto compile = [&] {
      for (int at = 0; created.acquire(), (at = compiled++) < count_;) advance(at, &Job::compile);
    };
    const auto fill = [&] {
      omp_set_num_threads(1);
      for (int at = 0; (at = --unfilled) >= 0;) advance(at, &Job::fill);
      omp_set_num_threads(threads);
    };
    std::vector<std::jthread> helpers;
    for (int thread = 1; thread < threads; ++thread) {
      helpers.emplace_back([&] {
        omp_set_num_threads(threads);
        compile();
        fill();
      });
    }
    for (int at = 0; at < count_; ++at) {
      advance(at, &Job::create);
      created.release();
    }
    created.release(threads);
    fill();
    compile();
  }

  const ResultSink& send_;
  std::mutex send_mutex_;
  std::array<std::mutex, kLargestGroup> turns_;
  std::deque<Job> jobs_;
  int count_;
  std::atomic<bool> is_unfit_ = false;
};

}  // namespace

void run_group(std::vector<Case> cases, const ResultSink& send) {
  if (cases.size() > 1) use_huge_pages_for_heap();
  Group(std::move(cases), send).run();
  release_unused_regions();
}

}  // namespace benchrnn
