// The supervisor's end of one worker.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "driver/host/activity.hpp"
#include "driver/worker/channel.hpp"

namespace benchrnn {

// What became of a worker that died or was killed.
struct Death {
  int culprit;  // the case's place in its group; -1 if the worker was between cases
  std::string reason, place, fault;
  std::vector<std::string> backtrace;
  std::string implementation;
  bool may_lack_memory = false, driver_lacks_memory = false;
  bool is_ambiguous = false;  // several cases were running, and `culprit` is only the first
};

class WorkerProcess {
 public:
  explicit WorkerProcess(bool is_for_timing);
  WorkerProcess(const WorkerProcess&) = delete;
  // Kills it.
  ~WorkerProcess();

  [[nodiscard]] Channel& channel() { return *channel_; }
  [[nodiscard]] uint64_t progress() const { return activity_->progress; }
  [[nodiscard]] bool has_exited() const;
  // Ends it, if it has not ended. `timeout` is what it overran, or 0.
  Death post_mortem(double timeout);

 private:
  int reap();

  pid_t pid_ = 0;
  std::optional<Channel> channel_;
  Activity* activity_ = nullptr;
};

}  // namespace benchrnn
