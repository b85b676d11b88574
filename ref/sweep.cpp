#include "ref/sweep.hpp"

#include <algorithm>
#include <optional>

#include "ref/outer_products.hpp"
#include "ref/units.hpp"

namespace benchrnn::ref {
namespace {

using Outputs = PerTensor<std::vector<double>>;

void copy_rows(const Model& model, const Block& block, const Tape& tape, Tensor tensor,
               std::span<double> values) {
  const int64_t batch = model.problem.batch;
  const Series& output = tape.outputs[tensor];
  const bool is_whole = holds_levels(model, tensor);
  for (int64_t slice = 0; slice * batch * output.width < std::ssize(values); ++slice) {
    for (int lane = 0; lane < busy_lanes(block); ++lane) {
      for (int64_t channel = 0; channel < output.width; ++channel) {
        const double value = output[slice][channel][lane];
        values[(slice * batch + block[lane]) * output.width + channel] =
            is_whole ? nearest_integer(value) : value;
      }
    }
  }
}

void add_term(const Model& model, const LayerTape& tape, int64_t stacked_layer, int64_t positions,
              const Term& term, std::span<double> values) {
  const Series& gradient = tape.series[term.gradient];
  const TermLines lines = term_lines(model, term, stacked_layer);
  const auto line = [&](int64_t input) { return &values[lines.of(input) * gradient.width]; };
  if (term.operand == kOnes) return add_sums(line(0), gradient, 0, positions);
  const int64_t pitch = lanes_for(gradient.width);
  const LaneArray sums = LaneArray::zeros(lines.count * pitch);
  const std::vector<double> ones(gradient.width, 1);
  OuterProducts products;
  for (int64_t first = 0; first < positions; first += OuterProducts::kPositions) {
    const int64_t count = std::min(OuterProducts::kPositions, positions - first);
    products.set_gradient(gradient, first, count, gradient.width, ones);
    products.add_to(sums.data(), tape.series[term.operand]);
  }
  for (int64_t input = 0; input < lines.count; ++input) {
    const double* sum = as_doubles(sums.data() + input * pitch);
    std::transform(sum, sum + gradient.width, line(input), line(input), std::plus());
  }
}

void add_gradients(const Model& model, const Tape& tape, const Route& route, Outputs& outputs) {
  const std::vector<Term> terms = terms_of(model);
  const auto count = std::ssize(terms);
#pragma omp parallel for schedule(dynamic)
  for (int64_t at = 0; at < model.problem.layers * count; ++at) {
    const Term& term = terms[at % count];
    add_term(model, tape.layer(route, at / count), route.stacked(at / count), route.positions(),
             term, outputs[diff(term.parameter)]);
  }
}

}  // namespace

Outputs evaluate(const Model& model) {
  const Problem& problem = model.problem;
  Outputs outputs;
  for (const Tensor tensor : kTensors) {
    const View& view = model.tensors[tensor];
    if (view && is_output(tensor)) outputs[tensor].resize(view.elements());
  }
  const std::vector<Block> blocks = blocks_of(problem);
  // Backward takes the blocks in order, so that its sums have the same bits on any threads.
#pragma omp parallel if (blocks.size() > 1 && !problem.is_backward())
  {
    std::optional<Tape> tape;
#pragma omp for schedule(dynamic)
    for (const Block& block : blocks) {
      if (!tape) tape.emplace(problem);
      Arithmetic exact(model, block);
      run_grid(model, block, *tape, exact,
               [&](const Route& route) { add_gradients(model, *tape, route, outputs); });
      for (const Tensor tensor : row_outputs(problem)) {
        copy_rows(model, block, *tape, tensor, outputs[tensor]);
      }
    }
  }
  return outputs;
}

}  // namespace benchrnn::ref
