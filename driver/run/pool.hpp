// Runs cases in worker processes. Each case gets exactly one result, whatever becomes of a worker.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <set>
#include <vector>

#include "driver/model/stopwatch.hpp"
#include "driver/options/run_options.hpp"
#include "driver/run/worker_process.hpp"
#include "driver/worker/protocol.hpp"

namespace benchrnn {

struct Task {
  std::shared_ptr<const Case> source;
  std::vector<std::string> words;
  std::function<void(Result)> deliver;  // called in no particular order
  bool only_describe = false;
  // It has run out of memory or lost its worker, and other cases may be to blame. It now runs
  // alone, and all workers are new.
  bool needs_new_workers = false;
};

class Pool {
 public:
  Pool(const RunSettings& settings, double risk);

  // The threads of a case that has the machine to itself.
  [[nodiscard]] int threads() const { return threads_; }
  // Called before each wait.
  void on_pause(std::function<void()> callback) { on_pause_ = std::move(callback); }

  // Waits while many are queued.
  void submit(Task task);
  // Waits until every task has been delivered, those that deliveries submit too.
  void drain();
  // Drops every task that has not been delivered, and ends the workers.
  void cancel();

 private:
  struct Worker {
    std::unique_ptr<WorkerProcess> process;
    // A process takes these once, when it starts.
    IsaHints hints = IsaHints::none;
    bool is_for_timing = false;
    bool is_used = false;  // the process has run a case

    std::vector<Task> group;
    bool is_exclusive = false;
    int idle_deaths = 0;
    uint64_t progress = 0;
    double stalled_seconds = 0;
    Stopwatch since_poll;
  };

  void step();
  void dispatch();
  void start_group(Worker& worker, size_t most);
  void poll_worker(Worker& worker, bool is_readable);
  void take_results(Worker& worker, std::vector<Result> results);
  bool retries_alone(Worker& worker, int64_t index);
  void end_group(Worker& worker);
  void replace(Worker& worker, double timeout);
  [[nodiscard]] bool is_exclusive(const Task& task) const;
  [[nodiscard]] bool mixes_thread_pools(const Case& c) const;
  [[nodiscard]] double timeout_for(const std::vector<Task>& group) const;

  const RunSettings& settings_;
  double risk_;
  int threads_;
  double large_bytes_;
  std::vector<Worker> workers_;
  std::deque<Task> queue_;
  std::vector<std::pair<Task, Result>> finished_;
  std::function<void()> on_pause_;
  std::set<std::string> with_own_threads_;  // of the backends that have described themselves
  size_t group_limit_ = kLargestGroup;  // lower while workers die, since each death wastes a group
  bool is_delivering_ = false;
};

}  // namespace benchrnn
