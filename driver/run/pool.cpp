#include "driver/run/pool.hpp"

#include <omp.h>
#include <poll.h>

#include <algorithm>
#include <utility>

#include "driver/run/interruption.hpp"
#include "driver/worker/cost.hpp"

namespace benchrnn {
namespace {

constexpr int kPollMs = 100;
// A group's tensors exist all at once, and should stay in the caches.
constexpr double kGroupBytes = 4e6;
// Under ulimit -v, a worker looks after each group at how much room it has left.
constexpr size_t kLargestLimitedGroup = 8;
// A worker that dies between cases is no case's fault, unless it keeps doing so.
constexpr int kIdleDeathsForgiven = 2;

bool can_join_group(const Task& task) {
  const Case& c = *task.source;
  return !task.only_describe && !task.needs_new_workers && !c.is_timed() &&
         c.picks() == Pick::first && is_small(c) && c.create_context.threads == 0;
}

Result result_of(const Death& death, const Case& c, int threads) {
  if (death.driver_lacks_memory) {
    return {.status = Status::skipped,
            .reason = lack_of_memory(driver_bytes(c, threads, true)),
            .lacks_memory = true};
  }
  return {.status = Status::failed,
          .reason = death.reason,
          .place = death.place,
          .backtrace = death.backtrace,
          .faults = {death.fault},
          .measured = {.implementation = death.implementation}};
}

}  // namespace

Pool::Pool(const RunSettings& settings, double risk)
    : settings_(settings),
      risk_(risk),
      threads_(omp_get_max_threads()),
      large_bytes_(available_bytes() / 8 / static_cast<double>(settings.jobs)),
      workers_(settings.jobs) {}

void Pool::submit(Task task) {
  queue_.push_back(std::move(task));
  while (!is_delivering_ && queue_.size() > workers_.size() * kLargestGroup) step();
}

void Pool::drain() {
  const auto is_busy = [](const Worker& worker) { return !worker.group.empty(); };
  while (!queue_.empty() || std::ranges::any_of(workers_, is_busy)) step();
}

void Pool::cancel() {
  queue_.clear();
  finished_.clear();
  is_delivering_ = false;
  for (Worker& worker : workers_) worker = {};
}

// Timed runs must not overlap anything, and two large cases might not fit together.
bool Pool::is_exclusive(const Task& task) const {
  const Case& c = *task.source;
  return c.is_timed() || tensor_bytes(c) > large_bytes_ || task.needs_new_workers;
}

// OpenMP's idle threads would take the cores from a backend that has threads of its own. So such a
// comparison runs in a worker where they spin only briefly, as they do for checking.
bool Pool::mixes_thread_pools(const Case& c) const {
  return !settings_.against.empty() &&
         with_own_threads_.contains(c.backend) != with_own_threads_.contains(settings_.against);
}

double Pool::timeout_for(const std::vector<Task>& group) const {
  // Loading a library is no case's time.
  if (group[0].only_describe) return std::max(settings_.timeout_seconds, 30.0);
  if (settings_.timeout_seconds > 0) return settings_.timeout_seconds;
  return std::round(30 + (group[0].source ? 300 * estimated_seconds(*group[0].source) : 0));
}

void Pool::step() {
  stop_if_interrupted();
  const size_t queued = queue_.size();
  dispatch();
  if (queue_.size() < queued) return;
  if (on_pause_) on_pause_();
  std::vector<pollfd> waits;
  for (const Worker& worker : workers_) {
    waits.push_back(
        {worker.group.empty() ? -1 : worker.process->channel().descriptor(), POLLIN, 0});
  }
  poll(waits.data(), waits.size(), kPollMs);
  stop_if_interrupted();
  for (size_t at = 0; at < workers_.size(); ++at) {
    if (!workers_[at].group.empty()) poll_worker(workers_[at], waits[at].revents != 0);
  }
  // The workers go on while their results are written, but not while that would disturb a time.
  if (!queue_.empty() && !queue_.front().source->is_timed()) dispatch();
  is_delivering_ = true;
  for (auto& [task, result] : std::exchange(finished_, {})) task.deliver(std::move(result));
  is_delivering_ = false;
}

void Pool::dispatch() {
  for (Worker& worker : workers_) {
    if (queue_.empty()) return;
    const bool must_wait = std::ranges::any_of(workers_, [&](const Worker& other) {
      return !other.group.empty() && (other.is_exclusive || is_exclusive(queue_.front()));
    });
    if (must_wait) return;
    if (worker.group.empty()) start_group(worker, (queue_.size() - 1) / workers_.size() + 1);
  }
}

void Pool::start_group(Worker& worker, size_t most) {
  const Task& front = queue_.front();
  const IsaHints hints = front.source->isa_hints;
  worker.is_exclusive = is_exclusive(front);
  for (Worker& each : workers_) {
    if (!front.needs_new_workers) break;
    each.process.reset();
    each.is_used = false;
  }
  const int share = std::max(1, threads_ / static_cast<int>(workers_.size()));
  Request request{
      {}, worker.is_exclusive ? threads_ : share, front.only_describe, settings_.against, risk_};
  most = can_join_group(front) ? std::min(most, group_limit_) : 1;
  if (is_address_space_limited()) most = std::min(most, kLargestLimitedGroup);
  double bytes = 0;
  do {
    bytes += tensor_bytes(*queue_.front().source);
    request.cases.push_back(queue_.front().words);
    worker.group.push_back(std::move(queue_.front()));
    queue_.pop_front();
  } while (worker.group.size() < most && bytes < kGroupBytes && can_join_group(queue_.front()) &&
           queue_.front().source->isa_hints == hints);

  const Case& first = *worker.group[0].source;
  const bool is_timed = first.is_timed() && !mixes_thread_pools(first);
  if (!worker.process || worker.hints != hints || worker.is_for_timing != is_timed ||
      worker.process->has_exited()) {
    worker.process = std::make_unique<WorkerProcess>(is_timed);
    worker.hints = hints;
    worker.is_used = false;
    worker.is_for_timing = is_timed;
  }
  worker.process->channel().send(write_request(request));
  worker.stalled_seconds = 0;
  worker.since_poll = {};
}

void Pool::poll_worker(Worker& worker, bool is_readable) {
  WorkerProcess& process = *worker.process;
  // Time for which the whole run was suspended does not count.
  worker.stalled_seconds +=
      std::min(std::exchange(worker.since_poll, {}).seconds(), 3e-3 * kPollMs);
  if (std::exchange(worker.progress, process.progress()) != worker.progress)
    worker.stalled_seconds = 0;
  if (!is_readable) {
    const double timeout = timeout_for(worker.group);
    if (process.has_exited()) return replace(worker, 0);
    if (worker.stalled_seconds > timeout) replace(worker, timeout);
    return;
  }
  if (!process.channel().receive()) return replace(worker, 0);
  while (const auto line = process.channel().take_line()) {
    std::vector<Result> results = read_results(*line);
    const bool needs_new_worker = std::ranges::any_of(results, &Result::needs_new_worker);
    const bool is_last = needs_new_worker || results.empty();
    take_results(worker, std::move(results));
    if (!is_last) continue;
    group_limit_ = std::min<size_t>(group_limit_ + 2, kLargestGroup);
    if (needs_new_worker) worker.process.reset();
    return end_group(worker);
  }
}

void Pool::take_results(Worker& worker, std::vector<Result> results) {
  for (Result& result : results) {
    worker.idle_deaths = 0;
    Task& task = worker.group.at(result.index);
    const bool may_gain = result.lacks_memory && !is_failure(result.status);
    if (!task.source || (may_gain && retries_alone(worker, result.index))) continue;
    if (result.has_own_threads) with_own_threads_.insert(task.source->backend);
    worker.is_used =
        worker.is_used || !(task.only_describe || (may_gain && result.status == Status::skipped));
    finished_.emplace_back(std::exchange(task, {}), std::move(result));
  }
}

// Whether other cases may have taken this one's memory, or ended its worker. It then stays without
// a result, and runs again alone.
bool Pool::retries_alone(Worker& worker, int64_t index) {
  const auto holds_memory = [&](const Worker& it) {
    return it.is_used || it.group.size() > (&it == &worker ? 1 : 0);
  };
  Task& task = worker.group.at(index);
  if (task.needs_new_workers || std::ranges::none_of(workers_, holds_memory)) return false;
  return task.needs_new_workers = true;
}

// The cases without a result go back to the front of the queue.
void Pool::end_group(Worker& worker) {
  std::vector<Task> group = std::exchange(worker.group, {});
  std::erase_if(group, [](const Task& task) { return !task.source; });
  queue_.insert(queue_.begin(), std::move_iterator(group.begin()), std::move_iterator(group.end()));
}

void Pool::replace(Worker& worker, double timeout) {
  group_limit_ = group_limit_ / 2 + 1;
  const Death death = worker.process->post_mortem(timeout);
  worker.process.reset();
  if (death.culprit < 0 && worker.idle_deaths++ < kIdleDeathsForgiven) {
    fmt::print(stderr, "warning: a worker ended between cases ({}), and was replaced\n",
               death.reason);
  } else {
    const auto unfinished =
        std::ranges::find_if(worker.group, [](const Task& task) { return task.source != nullptr; });
    const int64_t first = unfinished == worker.group.end() ? 0 : unfinished - worker.group.begin();
    const int64_t index = death.culprit < 0 ? first : death.culprit;
    const Task& task = worker.group.at(index);
    const bool is_in_doubt = death.may_lack_memory || death.is_ambiguous;
    if (task.source && !(is_in_doubt && retries_alone(worker, index))) {
      Result result = result_of(death, *task.source, threads_);
      result.index = index;
      result.milliseconds = 1e3 * timeout;
      take_results(worker, {result});
    }
  }
  end_group(worker);
}

}  // namespace benchrnn
