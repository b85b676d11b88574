#include "ref/sweep.hpp"

#include <algorithm>
#include <optional>

namespace benchrnn::ref {
namespace {

void copy_rows(const Model& model, const Block& block, const Series& output,
               std::span<double> values) {
  const int64_t batch = model.problem.batch;
  for (int64_t slice = 0; slice * batch * output.width < std::ssize(values); ++slice) {
    for (int lane = 0; lane < kLanes && block[lane].row >= 0; ++lane) {
      for (int64_t channel = 0; channel < output.width; ++channel) {
        values[(slice * batch + block[lane].row) * output.width + channel] =
            output[slice][channel][lane];
      }
    }
  }
}

void copy_term(const Model& model, const GradientSums& sums, int64_t stacked_layer, size_t index,
               std::span<double> values) {
  const Term& term = sums.terms()[index];
  const View& view = model.tensors[diff(term.parameter)];
  const TermLines lines = term_lines(view, term, stacked_layer);
  for (int64_t input = 0; input < lines.count; ++input) {
    const auto line = values.subspan((lines.first + input * lines.stride) * view.width());
    const auto row = term.operand == kOnes ? sums.moments(stacked_layer, term.gradient).sum
                                           : sums.product(stacked_layer, index, input);
    for (int64_t channel = 0; channel < view.width(); ++channel) {
      line[channel] =
          row[channel] / (term.operand == kOnes ? 1 : sums.sketch().multipliers()[channel]);
    }
  }
}

}  // namespace

void sweep(const Model& model, std::span<const Block> blocks, GradientSums* sums,
           const BlockVisitor& visit) {
  const auto count = static_cast<int>(blocks.size());
#pragma omp parallel if (count > 1)
  {
    std::optional<Tape> tape;
    std::optional<GradientSums> share;
    const auto run = [&](int at) {
      if (!tape) tape.emplace(model.problem);
      // Adding the first block to zeros changes no bit, so it needs no share of its own.
      if (sums != nullptr && at > 0 && !share) share.emplace(model.problem, sums->sketch());
      const CloseCalls close_calls = run_grid(model, blocks[at], *tape, share ? &*share : sums);
      visit(blocks[at], *tape, close_calls);
    };
    if (sums == nullptr) {
#pragma omp for schedule(dynamic)
      for (int at = 0; at < count; ++at) run(at);
    } else {
#pragma omp for schedule(dynamic) ordered
      for (int at = 0; at < count; ++at) {
        run(at);
#pragma omp ordered
        if (share) sums->absorb(*share);
      }
    }
  }
}

PerTensor<std::vector<double>> evaluate(const Model& model) {
  const Problem& problem = model.problem;
  PerTensor<std::vector<double>> outputs;
  for (const Tensor tensor : kTensors) {
    const View& view = model.tensors[tensor];
    if (view && is_output(tensor)) outputs[tensor].resize(view.elements());
  }
  std::vector<Block> blocks((problem.batch - 1) / kLanes + 1);
  for (int64_t row = 0; row < problem.batch; ++row) blocks[row / kLanes][row % kLanes].row = row;

  const Sketch every_element(problem, 1);
  std::optional<GradientSums> sums;
  if (problem.is_backward()) sums.emplace(problem, every_element);
  sweep(model, blocks, sums ? &*sums : nullptr,
        [&](const Block& block, const Tape& tape, const CloseCalls& /*close_calls*/) {
          for (const Tensor tensor : kTensors) {
            if (is_row_output(tensor, problem)) {
              copy_rows(model, block, tape.outputs[tensor], outputs[tensor]);
            }
          }
        });
  for (int64_t layer = 0; sums && layer < problem.stacked_layers(); ++layer) {
    for (size_t term = 0; term < sums->terms().size(); ++term) {
      copy_term(model, *sums, layer, term, outputs[diff(sums->terms()[term].parameter)]);
    }
  }
  return outputs;
}

}  // namespace benchrnn::ref
