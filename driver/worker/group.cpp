// Most stages of a small case cannot use a second thread, so they overlap those of other cases. The
// run that is compared with the reference has all the threads to itself.
#include "driver/worker/group.hpp"

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <numeric>
#include <thread>

#include "driver/data/memory_limit.hpp"
#include "driver/data/regions.hpp"
#include "driver/host/activity.hpp"
#include "driver/host/guarded_heap.hpp"
#include "driver/worker/cost.hpp"
#include "driver/worker/heap.hpp"
#include "driver/worker/job.hpp"

namespace benchrnn {
namespace {

// Not a std::counting_semaphore: in GCC 14 that can lose a wake-up, and sleep for ever.
class Counter {
 public:
  void increment() {
    const std::scoped_lock lock(mutex_);
    ++count_;
    has_grown_.notify_all();
  }

  void wait_past(int count) {
    std::unique_lock lock(mutex_);
    has_grown_.wait(lock, [&] { return count_ > count; });
  }

 private:
  std::mutex mutex_;
  std::condition_variable has_grown_;
  int count_ = 0;
};

class Group {
 public:
  Group(std::vector<Case> cases, const ResultSink& send)
      : send_(send), count_(static_cast<int>(cases.size())), largest_first_(count_) {
    std::iota(largest_first_.begin(), largest_first_.end(), 0);
    std::ranges::stable_sort(largest_first_, std::greater(),
                             [&](int at) { return estimated_seconds(cases[at]); });
    for (int at = 0; at < count_; ++at)
      jobs_.emplace_back(std::move(cases[at])).result().index = at;
  }

  void run() {
    if (omp_get_max_threads() == 1) {
      // One case after another keeps its data in the caches.
      for (int at = 0; at < count_; ++at) {
        advance(at, &Job::run_stages);
        advance(at, &Job::release);
      }
    } else {
      set_up();
      load_side_by_side(&Job::run_decoy);
      in_turn(&Job::execute);
      load_side_by_side(count_ == 1 ? &Job::run_again : &Job::run_again_and_judge);
      in_turn(&Job::repeat);
      judge_side_by_side();
      in_turn(&Job::diagnose);
      in_turn(&Job::release);
    }
    std::vector<Result> results;
    for (Job& job : jobs_) {
      if (!is_failure(job.result().status)) results.push_back(std::move(job.result()));
    }
    if (needs_new_worker_ || results.empty()) return;
    results.back().needs_new_worker = is_short_of_address_space();
    send_(results);
  }

 private:
  using Stage = void (Job::*)();

  void advance(int at, Stage stage) {
    if (needs_new_worker_) return;
    const std::scoped_lock turn(case_mutexes_[at]);
    const WorkingOn working(at);
    const Result& result = jobs_[at].result();
    const bool had_failed = jobs_[at].has_failed();
    (jobs_[at].*stage)();
    if (had_failed || !jobs_[at].has_failed()) return;
    if (result.needs_new_worker) needs_new_worker_ = true;
    const std::scoped_lock sending(send_mutex_);
    send_({result});
  }

  void in_turn(Stage stage) {
    for (int at = 0; at < count_; ++at) advance(at, stage);
  }

  // A case that is alone takes this way too, so that its repro line runs as it did in its group.
  void load_side_by_side(Stage stage) {
    if (std::ranges::none_of(jobs_, &Job::is_split)) return;
    std::atomic<int> taken = 0;
#pragma omp parallel
    for (int at = 0; omp_get_thread_num() < kMostLoadingThreads && (at = taken++) < count_;)
      advance(largest_first_[at], stage);
  }

  void judge_side_by_side() {
    if (count_ == 1) return in_turn(&Job::judge);
#pragma omp parallel for schedule(dynamic)
    for (const int at : largest_first_) advance(at, &Job::judge);
  }

  // This thread creates the primitives while helpers compile them. Those are plain threads, since
  // in a parallel region oneDNN would plan for one thread. Compilations slow each other down, so
  // this thread fills the inputs before it helps with them.
  void set_up() {
    if (count_ == 1) {
      for (const Stage stage : {&Job::create, &Job::compile, &Job::fill}) in_turn(stage);
      return;
    }
    const int threads = omp_get_max_threads();
    Counter created;
    std::atomic<int> compiled = 0, unfilled = count_;
    const auto compile = [&] {
      for (int at = 0; (at = compiled++) < count_;) {
        created.wait_past(at);
        advance(at, &Job::compile);
      }
    };
    const auto fill = [&] {
      created.wait_past(count_ - 1);
      omp_set_num_threads(1);
      for (int at = 0; (at = --unfilled) >= 0;) advance(at, &Job::fill);
      omp_set_num_threads(threads);
    };
    std::vector<std::jthread> helpers;
    for (int thread = 1; thread < std::min(threads, count_); ++thread) {
      helpers.emplace_back([&] {
        omp_set_num_threads(threads);
        compile();
        fill();
      });
    }
    for (int at = 0; at < count_; ++at) {
      advance(at, &Job::create);
      created.increment();
    }
    fill();
    compile();
  }

  const ResultSink& send_;
  std::mutex send_mutex_;
  std::array<std::mutex, kLargestGroup> case_mutexes_;
  std::deque<Job> jobs_;
  int count_;
  std::vector<int> largest_first_;  // so that the threads finish a stage together
  std::atomic<bool> needs_new_worker_ = false;
};

}  // namespace

void run_group(std::vector<Case> cases, const ResultSink& send) {
  if (cases.size() > 1) use_huge_pages_for_heap();
  Group(std::move(cases), send).run();
  release_unused_regions();
}

}  // namespace benchrnn
