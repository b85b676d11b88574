// The loads and runs of a case that is not being timed, and the checks on them that need no
// reference. docs/memory-checks.md has the sequence and what each part of it shows.
#pragma once

#include <optional>
#include <vector>

#include "driver/data/fill.hpp"
#include "driver/host/primitive.hpp"

namespace benchrnn {

// Throws a Fault if an input has changed, or a write has strayed.
void require_undamaged(const Operands& operands);

class Runs {
 public:
  // Fills the inputs, on any thread. The arguments must outlive the runs.
  Runs(const Case& c, const ref::Problem& problem, Primitive& primitive);

  // In this order. They throw a Fault for damaged memory, and for results that do not repeat.
  void run_decoy();
  void run_real();
  // Also checks what run_real() left.
  void run_again();
  // If those two differ, requires that each gives its own results again.
  void require_repeatable();
  // Like run_again(). Results that differ from run_real()'s must at least repeat.
  void run_again_on_one_thread();
  // Throws a Fault if a second run of the decoy gave other bits. Wrong results say more than that,
  // so this comes after the reference.
  void require_steady_decoy() const;

  [[nodiscard]] const Operands& first() const { return first_; }
  [[nodiscard]] const Filling& filling() const { return filling_; }
  // What must be compared with the reference: one set of operands, or two that differ.
  [[nodiscard]] std::vector<const Operands*> results() const;
  // The results of a new primitive that is loaded and run once, unless they equal `earlier`.
  [[nodiscard]] std::optional<Operands> run_afresh(const Operands& earlier) const;

  [[nodiscard]] bool do_results_differ() const { return different_.has_value(); }
  [[nodiscard]] bool has_decoy() const;

 private:
  [[nodiscard]] Operands filled(const BufferStyle& style) const;
  void add_second_buffers();
  void run_second(const Operands& operands);
  void require_repeat(const Operands& earlier);

  const Case& case_;
  const ref::Problem& problem_;
  Primitive& primitive_;
  Operands first_;
  Filling filling_;
  std::optional<Operands> second_;
  bool repeats_second_;  // the second buffers are run twice in one load
  // The first output that differs between the two sets of buffers, and between the decoy's runs.
  std::optional<ref::Tensor> different_, unsteady_;
};

}  // namespace benchrnn
