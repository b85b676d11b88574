// A backend that wraps BENCHRNN_MUTANT_OF and plants the bug that BENCHRNN_MUTANT names, at a place
// drawn from BENCHRNN_MUTANT_SEED and the problem's shape. "none" plants nothing, and "list" makes
// describe() give the names. With BENCHRNN_MUTANT_MEASURE=1 a case that the bug applies to fails
// at once, and the reason says how large the bug is: 0 if no place was found where it matters.
#include <algorithm>
#include <cstddef>
#include <span>
#include <stdexcept>
#include <string>

#include "benchrnn/module.hpp"
#include "bugs.hpp"
#include "effect.hpp"
#include "settings.hpp"
#include "wrapped_backend.hpp"

namespace test_backend {
namespace {

using benchrnn::BackendError;

constexpr int places_to_try = 16;
constexpr size_t scratch_bytes = 1024;

// Null for "none".
const Bug* chosen_bug() {
  const std::string name = text_setting("BENCHRNN_MUTANT");
  if (name == "none") return nullptr;
  const auto found = std::ranges::find(all_bugs(), name, &Bug::name);
  if (found != all_bugs().end()) return &*found;
  throw std::runtime_error("BENCHRNN_MUTANT='" + name + "' names no bug; 'list' gives the names");
}

std::string bug_names() {
  std::string names;
  for (const Bug& bug : all_bugs()) names += (names.empty() ? "" : " ") + bug.name;
  return names;
}

class Mutant {
 public:
  static std::string describe(const benchrnn_device& device) {
    if (text_setting("BENCHRNN_MUTANT") == "list") return bug_names();
    const Bug* bug = chosen_bug();
    return WrappedBackend::describe(device) + (bug == nullptr ? "" : ", with " + bug->name);
  }

  Mutant(benchrnn_problem& problem, const benchrnn_host& host, benchrnn_plan& plan)
      : requested_(problem), problem_(problem), host_(host), wrapped_(problem, host, plan) {
    if (bug_ != nullptr && !bug_->applies(problem, plan)) {
      throw BackendError(BENCHRNN_UNSUPPORTED, "the bug does not apply");
    }
    if (bug_ != nullptr && measuring_ && bug_->kind->harm == Harm::behaviour) {
      throw BackendError(BENCHRNN_FAILED, "the bug is not a matter of rounding");
    }
  }

  void prepare() { wrapped_.prepare(); }

  void load(void* const* data) {
    if (bug_ != nullptr) {
      tensors_ = view_tensors(problem_, data);
      loaded_ = Snapshot(tensors_);
      scratch_ = allocate_scratch();
    }
    wrapped_.load(data);
  }

  void run(benchrnn_pass pass, double& seconds) { wrapped_.run(pass, seconds); }

  // The bug comes last, since a backend that works on copies would write over it.
  void store() {
    wrapped_.store();
    if (bug_ == nullptr) return;
    Site site{requested_,
              host_,
              tensors_,
              loaded_,
              scratch_,
              bug_->target,
              bug_->backward_only ? role::backward_output : role::output,
              Draw(text_setting("BENCHRNN_MUTANT_SEED") + bug_->name, problem_),
              loads_++};
    if (bug_->kind->harm == Harm::behaviour) {
      bug_->kind->plant(site);
      return;
    }
    const Effect effect = spoil_results(site);
    if (measuring_) throw BackendError(BENCHRNN_FAILED, effect.describe());
  }

 private:
  [[nodiscard]] std::span<std::byte> allocate_scratch() const {
    if (bug_->kind->scratch == Scratch::none) return {};
    const TensorView& target = tensors_[bug_->target];
    const bool is_copy = bug_->kind->scratch == Scratch::copy_of_target;
    const size_t bytes = is_copy ? benchrnn::span_bytes(target.layout()) : scratch_bytes;
    const auto copy_of =
        is_copy ? static_cast<benchrnn_tensor_id>(bug_->target) : BENCHRNN_TENSOR_COUNT;
    auto* memory = static_cast<std::byte*>(host_.allocate(host_.context, bytes, copy_of));
    if (memory == nullptr) throw BackendError(BENCHRNN_OUT_OF_MEMORY, "no room for scratch memory");
    if (is_copy) std::copy_n(target.data(), bytes, memory);
    return {memory, bytes};
  }

  Effect spoil_results(Site& site) const {
    const Snapshot correct(tensors_);
    for (int place = 0; place < places_to_try; ++place) {
      try {
        bug_->kind->plant(site);
      } catch (const BackendError& error) {
        // The wrapped backend cannot solve the wrong problem.
        if (error.status == BENCHRNN_UNSUPPORTED) break;
        throw;
      }
      const Effect effect = measure_effect(requested_, correct.views(), tensors_);
      if (effect.roundings > 0) return effect;
    }
    return {};
  }

  const Bug* bug_ = chosen_bug();
  bool measuring_ = number_setting("BENCHRNN_MUTANT_MEASURE", 0) != 0;
  benchrnn_problem requested_;  // before the wrapped backend chose layouts and types
  const benchrnn_problem& problem_;
  const benchrnn_host& host_;
  WrappedBackend wrapped_;
  TensorViews tensors_;
  Snapshot loaded_;
  int loads_ = 0;
  std::span<std::byte> scratch_;
};

}  // namespace
}  // namespace test_backend

const benchrnn_backend* benchrnn_backend_entry() {
  return benchrnn::module<test_backend::Mutant>("mutant");
}
