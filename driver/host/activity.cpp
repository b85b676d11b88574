#include "driver/host/activity.hpp"

#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <exception>
#include <new>

namespace benchrnn {
namespace {

// A signal handler can reach nothing but globals.
Activity* published = nullptr;
thread_local int current_case = -1;
std::array<struct sigaction, NSIG> earlier_actions;
std::terminate_handler earlier_terminate;

void enter(Phase phase, Call call = Call::other) {
  if (published == nullptr || current_case < 0) return;
  published->calls[current_case].store(call, std::memory_order_relaxed);
  published->phases[current_case].store(phase, std::memory_order_relaxed);
  note_progress();
}

void on_crash(int signal, siginfo_t* info, void* context) {
  // Several threads may meet one bug. The first records it, and then ends them all.
  static std::atomic_flag is_taken;
  if (is_taken.test_and_set()) pause();
  published->crashed_case = current_case;
  if (signal == SIGSEGV) published->fault_address = reinterpret_cast<uintptr_t>(info->si_addr);
  published->backtrace.record(context);
  // A fault comes again on return, and meets the earlier action. A signal that was sent does not.
  sigaction(signal, &earlier_actions[signal], nullptr);
  if (info->si_code <= 0) raise(signal);
}

// No exception can leave an OpenMP region.
void on_terminate() {
  try {
    if (const std::exception_ptr error = std::current_exception()) std::rethrow_exception(error);
  } catch (const std::bad_alloc&) {
    published->ran_out_of_memory = true;
    std::abort();
  } catch (...) {
    earlier_terminate();
  }
  earlier_terminate();
}

}  // namespace

void publish_activity(Activity& activity) {
  earlier_terminate = std::set_terminate(on_terminate);
  published = &activity;
  Backtrace::prepare();
  struct sigaction action{};
  action.sa_sigaction = on_crash;
  action.sa_flags = SA_SIGINFO;
  sigfillset(&action.sa_mask);
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT}) {
    sigaction(signal, &action, &earlier_actions[signal]);
  }
}

void note_progress() {
  if (published != nullptr) published->progress.fetch_add(1, std::memory_order_relaxed);
}

void note_tensors(const Operands& operands) {
  if (published == nullptr || current_case < 0) return;
  Activity::Loaded& loaded = published->loaded[current_case];
  loaded.guard_bytes = operands.style().guard_bytes;
  for (const ref::Tensor tensor : ref::kTensors) {
    const auto begin = reinterpret_cast<uintptr_t>(operands.bytes(tensor).data());
    loaded.tensors[tensor] = {begin, begin + operands.bytes(tensor).size()};
  }
}

void note_implementation(std::string_view name) {
  if (published == nullptr || current_case < 0) return;
  auto& noted = published->implementations[current_case];
  noted = {};
  name.copy(noted.data(), noted.size());
}

WorkingOn::WorkingOn(int place) {
  current_case = place;
  enter(Phase::driver);
}

WorkingOn::~WorkingOn() {
  enter(Phase::idle);
  current_case = -1;
}

InBackend::InBackend(bool is_baseline, Call call) {
  enter(is_baseline ? Phase::baseline : Phase::backend, call);
}

InBackend::~InBackend() { enter(Phase::driver); }

}  // namespace benchrnn
