#include "driver/worker/runs.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "driver/model/fault.hpp"
#include "driver/worker/cost.hpp"

namespace benchrnn {
namespace {

using ref::Tensor;

// Finite, unlike the first buffers' poison.
constexpr std::byte kSecondPoison{0x7B};

bool has_second_buffers(const Case& c) {
  if (!c.is_checked()) return c.mode == Mode::bitwise;
  return c.rerun == Rerun::always || (c.rerun == Rerun::small && is_small(c));
}

// Those that a run replaces, and does not add to.
std::vector<Tensor> replaced_outputs(const Case& c, const Operands& operands) {
  std::vector<Tensor> outputs;
  for (const Tensor tensor : ref::kTensors) {
    if (operands.views()[tensor] && is_output(tensor) && !is_added_to(c, tensor))
      outputs.push_back(tensor);
  }
  return outputs;
}

}  // namespace

void require_undamaged(const Operands& operands) {
  const auto damage = operands.find_damage();
  if (!damage) return;
  const std::string name = name_of(damage->tensor);
  throw Fault("damaged:" + name, fmt::format("{} {}", name, damage->what));
}

Runs::Runs(const Case& c, const ref::Problem& problem, Primitive& primitive)
    : case_(c),
      problem_(problem),
      primitive_(primitive),
      first_(primitive.allocate_operands({.is_tight = c.is_checked() && !has_decoy()})),
      filling_(fill_inputs(c, problem, first_.views())),
      repeats_second_(c.mode == Mode::bitwise) {
  first_.seal();
}

void Runs::add_second_buffers() {
  // A kernel may add in another order at another alignment, and --mode=B has no reference to ask.
  const GuardedEnd end = case_.mode == Mode::bitwise ? GuardedEnd::back : GuardedEnd::front;
  second_ = primitive_.allocate_operands({end, kSecondPoison});
  second_->copy_inputs(first_);
  second_->write_initial_gradients(filling_.initial_gradients);
  second_->seal();
}

// A large case's time is mostly its kernel's, so it runs once if the backend keeps nothing.
bool Runs::has_decoy() const {
  if (!case_.is_checked() || case_.rerun == Rerun::never) return false;
  return has_second_buffers(case_) || !primitive_.is_stateless() || case_.is_timed();
}

Operands Runs::filled(const BufferStyle& style) const {
  Operands operands = primitive_.allocate_operands(style);
  fill_inputs(case_, problem_, operands.views());
  return operands;
}

// Whatever the backend keeps from this load makes the next one's results wrong. If it writes the
// outputs before store(), a second run here shows any state that it carries between runs. If not,
// load 3 runs twice to show that.
void Runs::run_decoy() {
  if (!has_decoy()) return;
  first_.toggle_decoy();
  primitive_.load(first_);
  primitive_.run_passes();
  const std::vector<Tensor> outputs = replaced_outputs(case_, first_);
  const auto is_written = [&](Tensor tensor) {
    return !first_.buffer(tensor).starts_with_poison();
  };
  repeats_second_ = !primitive_.must_repeat() || !std::ranges::all_of(outputs, is_written);
  if (!repeats_second_) {
    ref::PerTensor<uint64_t> digests{};
    for (const Tensor tensor : outputs) digests[tensor] = first_.buffer(tensor).digest();
    primitive_.run_passes();
    for (const Tensor tensor : outputs) {
      if (!unsteady_ && digests[tensor] != first_.buffer(tensor).digest()) unsteady_ = tensor;
    }
  }
  primitive_.store();
  first_.toggle_decoy();
  require_undamaged(first_);
  if (!has_second_buffers(case_) && !repeats_second_) first_.move_to_front();
  first_.reset_outputs(filling_.initial_gradients);
}

void Runs::run_real() { primitive_.execute(first_); }

void Runs::require_steady_decoy() const {
  if (!unsteady_) return;
  throw Fault("unrepeatable", name_of(*unsteady_) + " changes when a loaded case runs again");
}

void Runs::run_second(const Operands& operands) {
  if (!repeats_second_) return primitive_.execute(operands);
  primitive_.load(operands);
  // A second backward pass would add to the gradients again.
  if (case_.overwrites()) {
    primitive_.run_passes();
  } else {
    primitive_.run(BENCHRNN_FORWARD);
  }
  primitive_.run_passes();
  primitive_.store();
}

void Runs::run_again() {
  require_undamaged(first_);
  if (!has_second_buffers(case_) && !repeats_second_) return;
  add_second_buffers();
  run_second(*second_);
  require_undamaged(*second_);
  different_ = first_.find_difference(*second_);
  // The next case takes the same memory while it is still in the caches.
  if (!different_) second_.reset();
}

// Results that differ only through their buffers' places or poison are each compared with the
// reference.
void Runs::require_repeatable() {
  if (!different_) return;
  if (case_.is_checked() && !primitive_.must_repeat()) {
    // A large case runs its reference again only for a pass that has run again.
    if (has_second_buffers(case_) || case_.overwrites() || !is_gradient(*different_)) return;
    different_.reset();
    second_.reset();
    return;
  }
  require_repeat(*second_);
  require_repeat(first_);
}

void Runs::run_again_on_one_thread() {
  run_again();
  if (different_ && primitive_.must_repeat()) require_repeat(*second_);
}

void Runs::require_repeat(const Operands& earlier) {
  if (case_.is_checked()) {
    const Operands again = filled(earlier.style());
    &earlier == &first_ ? primitive_.execute(again) : run_second(again);
    if (!again.find_difference(earlier)) return;
  }
  throw Fault("unrepeatable", name_of(*different_) + " differs from run to run");
}

std::vector<const Operands*> Runs::results() const {
  if (different_) return {&first_, &*second_};
  return {&first_};
}

std::optional<Operands> Runs::run_afresh(const Operands& earlier) const {
  Primitive fresh(case_, problem_, primitive_.tried());
  fresh.prepare();
  Operands operands = filled(earlier.style());
  fresh.execute(operands);
  if (!operands.find_difference(earlier)) return std::nullopt;
  return operands;
}

}  // namespace benchrnn
