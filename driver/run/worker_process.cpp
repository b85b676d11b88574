#include "driver/run/worker_process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <map>
#include <system_error>
#include <vector>

#include "driver/worker/worker_main.hpp"

namespace benchrnn {
namespace {

int checked(int result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::system_category(), call);
  return result;
}

// Out of the way of the numbers that the worker is to see.
int moved_up(int descriptor) {
  const int moved = checked(fcntl(descriptor, F_DUPFD_CLOEXEC, kActivityDescriptor + 1), "fcntl");
  close(descriptor);
  return moved;
}

// libgomp's threads spin for milliseconds at each barrier. Timing keeps that, as applications do.
// Checking does not: where other programs share the cores, it would be a hundred times slower.
std::vector<char*> environment_for(bool is_for_timing) {
  static std::string short_spin = "GOMP_SPINCOUNT=3000";
  std::vector<char*> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) variables.push_back(*variable);
  const bool is_chosen =
      getenv("GOMP_SPINCOUNT") != nullptr || getenv("OMP_WAIT_POLICY") != nullptr;
  if (!is_for_timing && !is_chosen) variables.push_back(short_spin.data());
  variables.push_back(nullptr);
  return variables;
}

// Neither libgomp nor CUDA survives a bare fork.
pid_t spawn(int socket, int memory, const std::vector<char*>& environment) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, socket, kChannelDescriptor);
  posix_spawn_file_actions_adddup2(&actions, memory, kActivityDescriptor);
  std::array<std::string, 3> words{"benchrnn", std::string(kWorkerArgument),
                                   std::to_string(getpid())};
  std::array<char*, 4> arguments{words[0].data(), words[1].data(), words[2].data(), nullptr};
  pid_t pid = 0;
  const int error =
      posix_spawn(&pid, "/proc/self/exe", &actions, nullptr, arguments.data(), environment.data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::system_category(), "cannot start a worker");
  return pid;
}

std::string cause_of(int status) {
  static const std::map<int, std::string> names{
      {SIGSEGV, "SIGSEGV"}, {SIGBUS, "SIGBUS"},   {SIGILL, "SIGILL"},   {SIGFPE, "SIGFPE"},
      {SIGABRT, "SIGABRT"}, {SIGKILL, "SIGKILL"}, {SIGTRAP, "SIGTRAP"}, {SIGXCPU, "SIGXCPU"}};
  if (WIFEXITED(status)) return fmt::format("exit status {}", WEXITSTATUS(status));
  const int signal = WTERMSIG(status);
  return names.contains(signal) ? names.at(signal) : fmt::format("signal {}", signal);
}

std::optional<ref::Tensor> overrun_tensor(const Activity::Loaded& loaded, uintptr_t address) {
  const auto guard = std::max<uintptr_t>(loaded.guard_bytes, page_size());
  for (const ref::Tensor tensor : ref::kTensors) {
    const auto [begin, end] = loaded.tensors[tensor];
    if (begin != 0 && address >= begin - guard && address < end + guard) return tensor;
  }
  return std::nullopt;
}

}  // namespace

WorkerProcess::WorkerProcess(bool is_for_timing) {
  std::array<int, 2> sockets{};
  checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()), "socketpair");
  channel_.emplace(sockets[0]);
  const int socket = moved_up(sockets[1]);
  const int memory = moved_up(checked(memfd_create("activity", MFD_CLOEXEC), "memfd_create"));
  checked(ftruncate(memory, sizeof(Activity)), "ftruncate");
  void* shared = mmap(nullptr, sizeof(Activity), PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
  checked(shared == MAP_FAILED ? -1 : 0, "mmap");
  activity_ = new (shared) Activity;
  pid_ = spawn(socket, memory, environment_for(is_for_timing));
  close(socket);
  close(memory);
}

WorkerProcess::~WorkerProcess() {
  if (pid_ != 0) reap();
  munmap(activity_, sizeof(Activity));
}

bool WorkerProcess::has_exited() const {
  siginfo_t info{};
  return waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid != 0;
}

int WorkerProcess::reap() {
  kill(pid_, SIGKILL);
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0));
  pid_ = 0;
  return status;
}

Death WorkerProcess::post_mortem(double timeout) {
  const std::string cause = cause_of(reap());
  const auto& phases = activity_->phases;
  const auto is_active = [](Phase phase) { return phase != Phase::idle; };
  const auto* active = std::ranges::find_if(phases, is_active);
  if (activity_->crashed_case >= 0) active = &phases[activity_->crashed_case];
  const bool is_between_cases = active == phases.end();
  constexpr std::array kSides{"driver", "driver", "backend", "baseline of --against"};
  const char* side = kSides[is_between_cases ? 0 : static_cast<size_t>(active->load())];
  const int culprit = is_between_cases ? -1 : static_cast<int>(active - phases.begin());
  constexpr std::array kPasses{"", ", in the forward pass", ", in the backward pass"};
  const char* pass = is_between_cases ? "" : kPasses[size_t(activity_->calls[culprit].load())];
  Death death{culprit, "crashed: " + cause, fmt::format("in the {}{}", side, pass), "crash",
              activity_->backtrace.lines()};
  if (!is_between_cases) {
    const auto& name = activity_->implementations[culprit];
    death.implementation.assign(name.begin(), std::ranges::find(name, '\0'));
  }
  death.may_lack_memory = activity_->ran_out_of_memory || (cause == "SIGKILL" && timeout == 0);
  death.driver_lacks_memory =
      activity_->ran_out_of_memory && (is_between_cases || *active == Phase::driver);
  death.is_ambiguous = activity_->crashed_case < 0 && std::ranges::count_if(phases, is_active) > 1;
  const Activity::Loaded loaded =
      is_between_cases ? Activity::Loaded() : activity_->loaded[culprit];
  if (timeout > 0) {
    death.reason = fmt::format("timed out: no progress for {:g} s", timeout);
    death.fault = "timeout";
  } else if (const auto tensor = overrun_tensor(loaded, activity_->fault_address)) {
    const bool is_before = activity_->fault_address < loaded.tensors[*tensor].begin;
    death.place += (is_before ? ", before the start of " : ", past the end of ") + name_of(*tensor);
    death.fault = "overrun:" + name_of(*tensor);
  } else if (cause == "SIGKILL") {
    death.place += ", perhaps out of memory";
  }
  return death;
}

}  // namespace benchrnn
