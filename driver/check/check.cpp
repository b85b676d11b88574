// The quick look runs each row once, exactly, and takes the floor as its noise. Whatever does not
// pass gets a second look, with noisy runs. Only the second look can fail a case.
#include "driver/check/check.hpp"

#include <omp.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>

#include "driver/check/gate_elements.hpp"
#include "driver/check/kinks.hpp"
#include "driver/check/lookahead.hpp"
#include "driver/check/noisy_runs.hpp"
#include "driver/check/pooled_tape.hpp"
#include "driver/check/rows.hpp"
#include "ref/grid.hpp"
#include "ref/pieces.hpp"

namespace benchrnn {
namespace {

// A further round seldom explains an error of this many bounds, unless something jumps. A large
// problem takes that risk, since its rounds are costly.
constexpr double kHopeless = 1000;
// Once a case has failed, more work only counts its wrong elements. This much is spent on that.
constexpr double kCountingOperations = 1e8;
constexpr int64_t kRowsAtOnce = 64;
// An element takes some 200 bytes, and each batch of them needs the noisy runs again.
constexpr int64_t kElementsAtOnce = 1 << 20, kElementsAtOnceIfSmall = 1 << 15;

class Checker {
 public:
  Checker(const NoiseModel& noise, const InitialGradients& initial,
          const std::function<void()>& on_progress)
      : noise_(noise), initial_(initial), on_progress_(on_progress) {
    if (problem_.has_relu() && problem_.is_backward()) kinks_.resize(problem_.batch);
  }

  Findings run() {
    look_quickly();
    if (settle_kinks(suspect_rows_)) look_quickly();
    // A flip may be too faint to show in its row, and yet show in a parameter's gradient.
    if (!suspect_gates_.empty() && settle_kinks(all_rows())) look_quickly();
    look_at_rows();
    look_at_gates();
    return findings_;
  }

  // Takes the second look at every element, for all its rounds. It may call `visit` on any thread.
  void visit_bounds(BoundVisitor visit) {
    visit_bound_ = std::move(visit);
    with_tapes(problem_.batch, [&](int64_t row, ref::Tape& tape) { look_at_row(row, tape); });
    if (!problem_.is_backward()) return;
    look_quickly();
    std::deque<Gate> gates;
    std::deque<const Gate*> open;
    for (int64_t layer = 0; layer < problem_.stacked_layers(); ++layer) {
      for (size_t term = 0; term < sketch_->terms.size(); ++term)
        open.push_back(&gates.emplace_back(noise_, *sketch_, initial_, layer, term));
    }
    while (!open.empty()) look_at_next_gates(open);
  }

 private:
  struct SuspectGate {
    Gate gate;
    Mismatch columns;
  };

  [[nodiscard]] std::vector<int64_t> all_rows() const {
    std::vector<int64_t> rows(problem_.batch);
    std::iota(rows.begin(), rows.end(), 0);
    return rows;
  }

  [[nodiscard]] Kinks kinks_of(int64_t row) const {
    return kinks_.empty() || row < 0 || !kinks_[row] ? Kinks() : *kinks_[row];
  }

  NoisyRuns run_noisily(int64_t row, int round, ref::Tape& tape,
                        const ref::TermVisitor& visit_terms = {}) {
    ref::Block block;
    block.fill(row);
    NoisyRuns runs(noise_, sizes_, block, kinks_of(row), round);
    run_grid(model_, block, tape, runs, visit_terms);
    on_progress_();
    return runs;
  }

  // Fresh memory costs as much as a run, so each thread keeps its tape.
  ref::Tape& tape_of(int thread) {
    std::optional<PooledTape>& tape = tapes_[thread];
    return (tape ? *tape : tape.emplace(problem_)).get();
  }

  // Calls work(at, tape) for each of `count` items, on all threads.
  void with_tapes(int64_t count, const std::function<void(int64_t, ref::Tape&)>& work) {
#pragma omp parallel for schedule(dynamic) if (count > 1)
    for (int64_t at = 0; at < count; ++at) work(at, tape_of(omp_get_thread_num()));
  }

  [[nodiscard]] bool is_settled(const Findings& findings, const Divergence& divergence) const {
    if (visit_bound_) return false;
    if (!findings.has_failure()) return findings.has_passed() || divergence.in_any_gate;
    const bool may_jump = problem_.quantization || !kinks_.empty();
    // One hopeless tensor must not cost another the rounds that would clear it.
    const auto is_open = [](const Mismatch& mismatch) {
      return mismatch.is_failure() && mismatch.error_ratio <= kHopeless;
    };
    return noise_.is_large() && !may_jump && !divergence.in_any_gate &&
           std::ranges::none_of(findings.mismatches, is_open);
  }

  [[nodiscard]] bool is_past_counting(int64_t rows) const {
    const double of_row = ref::kLanes * problem_.operations() / static_cast<double>(problem_.batch);
    return findings_.has_failure() && of_row * static_cast<double>(rows) > kCountingOperations;
  }

  void look_quickly() {
    findings_ = {};
    suspect_gates_.clear();
    if (problem_.is_backward()) sketch_.emplace(model_);
    const std::vector<ref::Block> blocks = blocks_of(problem_);
    std::vector<std::pair<double, int64_t>> suspects;
#pragma omp parallel if (blocks.size() > 1)
    {
      std::optional<Sketch> share;
      RowComparison comparison(noise_);
      // In order, so that the sums have the same bits on any number of threads.
#pragma omp for schedule(dynamic) ordered
      for (size_t at = 0; at < blocks.size(); ++at) {
        const ref::Block& block = blocks[at];
        ref::Tape& tape = tape_of(omp_get_thread_num());
        // Adding the first block to zeros changes no bit, so it needs no share of its own.
        if (sketch_ && at > 0 && !share) share.emplace(model_);
        std::array<Kinks, ref::kLanes> kinks;
        std::ranges::transform(block, kinks.begin(), [&](int64_t row) { return kinks_of(row); });
        Lookahead follower(model_, block, kinks, tape);
        run_grid(model_, block, tape, follower,
                 [&](const ref::Route& route) { (share ? share : sketch_)->add(tape, route); });
        std::vector<Findings> rows(ref::busy_lanes(block));
        for (int lane = 0; lane < std::ssize(rows); ++lane)
          rows[lane] = comparison.quick(tape, lane, block[lane], follower.ties(lane));
#pragma omp ordered
        {
          if (share) sketch_->absorb(*share);
          for (size_t lane = 0; lane < rows.size(); ++lane) {
            if (rows[lane].has_passed()) {
              findings_.merge(rows[lane]);
            } else {
              suspects.emplace_back(-rows[lane].error_ratio(), block[lane]);
            }
          }
        }
      }
    }
    std::ranges::sort(suspects);
    suspect_rows_.clear();
    for (const auto& [ratio, row] : suspects) suspect_rows_.push_back(row);
    if (sketch_) look_at_sketch(*sketch_);
  }

  void look_at_sketch(const Sketch& sketch) {
    const auto terms = std::ssize(sketch.terms);
    std::vector<std::optional<SuspectGate>> all(problem_.stacked_layers() * terms);
    const int64_t piece = (1 << 16) / (problem_.input_channels * problem_.hidden_channels) + 1;
    ref::in_pieces(std::ssize(all), piece, [&](int64_t first, int64_t last) {
      for (int64_t at = first; at < last; ++at) {
        Gate gate(noise_, sketch, initial_, at / terms, at % terms);
        Mismatch columns = gate.quick();
        all[at].emplace(std::move(gate), std::move(columns));
      }
    });
    for (auto& entry : all) {
      findings_.mismatches[entry->gate.tensor].merge(entry->gate.unused_rows());
      if (entry->columns.has_passed()) {
        findings_.mismatches[entry->gate.tensor].merge(entry->columns);
      } else {
        suspect_gates_.push_back(std::move(*entry));
      }
    }
  }

  // Returns whether the backend took the other side anywhere.
  bool settle_kinks(std::vector<int64_t> rows) {
    std::erase_if(rows, [&](int64_t row) { return kinks_.empty() || kinks_[row]; });
    with_tapes(std::ssize(rows), [&](int64_t at, ref::Tape& tape) {
      const int64_t row = rows[at];
      kinks_[row] = decide_kinks(noise_, row, run_noisily(row, 0, tape).open_kinks(), tape);
    });
    return std::ranges::any_of(
        rows, [&](int64_t row) { return std::ranges::any_of(kinks_of(row), &Kink::is_flipped); });
  }

  Findings look_at_row(int64_t row, ref::Tape& tape) {
    RowComparison comparison(noise_, visit_bound_);
    Divergence divergence;
    for (int round = 0;; ++round) {
      divergence.merge(run_noisily(row, round, tape).divergence());
      Findings findings = comparison.with_runs(tape, row, divergence);
      if (round + 1 == NoisyRuns::kRounds || is_settled(findings, divergence)) return findings;
    }
  }

  // The worst rows come first, and often settle the matter.
  void look_at_rows() {
    const auto count = std::ssize(suspect_rows_);
    for (int64_t done = 0; done < count;) {
      if (is_past_counting(done)) {
        for (Mismatch& mismatch : findings_.mismatches) mismatch.is_partial = true;
        return;
      }
      std::vector<Findings> rows(std::min(std::clamp<int64_t>(done, 2, kRowsAtOnce), count - done));
      with_tapes(std::ssize(rows), [&](int64_t at, ref::Tape& tape) {
        rows[at] = look_at_row(suspect_rows_[done + at], tape);
      });
      for (const Findings& of_row : rows) findings_.merge(of_row);
      done += std::ssize(rows);
    }
  }

  Findings look_at_elements(std::span<GateElements> gates) {
    ref::Tape& tape = tape_of(0);
    Divergence divergence;
    for (int round = 0;; ++round) {
      for (GateElements& gate : gates) gate.start_round(round);
      for (int64_t row = 0; row < problem_.batch; ++row) {
        const double inflow = inflow_of(model_, row).forward;
        const auto add_terms = [&](const ref::Route& route) {
#pragma omp parallel for schedule(dynamic) if (noise_.is_large())
          for (GateElements& gate : gates) {
            const int64_t layer = gate.gate().stacked_layer / problem_.directions();
            if (route.stacked(layer) == gate.gate().stacked_layer)
              gate.add(tape.layer(route, layer), route.positions(), inflow);
          }
        };
        divergence.merge(run_noisily(row, round, tape, add_terms).divergence());
      }
      Findings findings;
      for (GateElements& gate : gates)
        findings.mismatches[gate.gate().tensor].merge(gate.finish_round(divergence, visit_bound_));
      if (round + 1 == NoisyRuns::kRounds || is_settled(findings, divergence)) return findings;
    }
  }

  // Takes some whole gates off the list.
  void look_at_next_gates(std::deque<const Gate*>& open) {
    std::vector<GateElements> gates;
    const int64_t most = noise_.is_large() ? kElementsAtOnce : kElementsAtOnceIfSmall;
    for (int64_t elements = 0; !open.empty() && elements < most; open.pop_front()) {
      gates.emplace_back(*open.front(), std::span<const Offender>());
      elements += open.front()->lines.count * open.front()->view.width();
    }
    findings_.merge(look_at_elements(gates));
  }

  // In a large problem the worst columns come first, and the whole gate only if they leave it open.
  void look_at_gates() {
    if (suspect_gates_.empty() || is_past_counting(problem_.batch)) return;
    const bool is_large = noise_.is_large();
    std::vector<GateElements> gates;
    std::deque<const Gate*> open;
    for (const auto& [gate, columns] : suspect_gates_) {
      if (is_large && columns.count > 0) gates.emplace_back(gate, columns.worst);
      const bool are_all_listed = columns.count == std::ssize(columns.worst) &&
                                  columns.unjudged == 0 && columns.rms_excess == 0;
      if (!is_large || !are_all_listed) open.push_back(&gate);
    }
    if (!gates.empty()) findings_.merge(look_at_elements(gates));
    while (!open.empty() && !(is_large && findings_.has_failure())) look_at_next_gates(open);
    for (const Gate* gate : open) findings_.mismatches[gate->tensor].is_partial = true;
  }

  const NoiseModel& noise_;
  const ref::Model& model_ = noise_.model;
  const ref::Problem& problem_ = model_.problem;
  const InitialGradients& initial_;
  const std::function<void()>& on_progress_;
  WeightSizeCache sizes_;
  std::vector<std::optional<PooledTape>> tapes_{static_cast<size_t>(omp_get_max_threads())};
  // For ReLU's backward pass: each row's, once they are settled.
  std::vector<std::optional<std::vector<Kink>>> kinks_;
  std::optional<Sketch> sketch_;
  std::vector<int64_t> suspect_rows_;
  std::vector<SuspectGate> suspect_gates_;
  Findings findings_;
  BoundVisitor visit_bound_;
};

}  // namespace

Findings check_outputs(const ref::Model& model, const InitialGradients& initial,
                       double activation_error, const std::function<void()>& on_progress) {
  const NoiseModel noise{model, activation_error};
  return Checker(noise, initial, on_progress).run();
}

ref::PerTensor<std::vector<double>> element_bounds(const ref::Model& model,
                                                   const InitialGradients& initial,
                                                   double activation_error,
                                                   const std::function<void()>& on_progress) {
  ref::PerTensor<std::vector<double>> bounds;
  for (const ref::Tensor tensor : ref::kTensors) {
    if (model.tensors[tensor] && is_output(tensor))
      bounds[tensor].resize(model.tensors[tensor].elements());
  }
  const NoiseModel noise{model, activation_error, false};
  Checker(noise, initial, on_progress).visit_bounds([&](ref::Tensor tensor, const Offender& it) {
    const ref::View& view = model.tensors[tensor];
    int64_t at = 0;
    for (int axis = 0; axis < view.rank; ++axis) at = at * view.dims[axis] + it.index[axis];
    // A row passes in the first round that allows its errors, so the widest bound counts.
    bounds[tensor][at] =
        std::isnan(it.allowed) ? HUGE_VAL : std::max(bounds[tensor][at], it.allowed);
  });
  return bounds;
}

}  // namespace benchrnn
