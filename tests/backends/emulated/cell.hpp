// One step of one batch row through one layer, and the pieces that the cells share.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "activations.hpp"
#include "arithmetic.hpp"
#include "layer.hpp"

namespace test_backend {

struct State {
  Vector hidden, cell;
};

// What a step reads, or the gradient of that.
struct Operands {
  Vector input;
  State state;
  float attention = 0;
};

// What a step leaves for backward.
struct Trace {
  std::array<Vector, 4> gates;
  Vector inner;  // one more intermediate value, of the cell's choice
  State next;    // the cells leave it to the grid to round this
};

struct Cell {
  Trace (*forward)(const Layer&, const Operands&);
  Operands (*backward)(Layer&, const Operands&, const Trace&, const State& diff_next);
};

Cell rnn_cell();
Cell lstm_cell();
Cell gru_cell();  // with or without attention and linear-before-reset

inline Vector tanh_of(const Layer& layer, const Vector& arguments) {
  const auto function = [&](float value) { return tanh_of(layer.variant, value); };
  return layer.bug.at(Hook::tanh, map(arguments, function), arguments);
}

inline Vector logistic_of(const Layer& layer, const Vector& arguments) {
  const auto function = [&](float value) { return logistic_of(layer.variant, value); };
  return layer.bug.at(Hook::logistic, map(arguments, function), arguments);
}

inline Vector clipped(const Layer& layer, const Vector& sum) {
  const float bound = layer.problem.clip;
  return bound == 0 ? sum : map(sum, [&](float value) { return std::clamp(value, -bound, bound); });
}

inline Vector own_function(const Layer& layer, int role, const Vector& arguments) {
  const benchrnn_function& function = layer.problem.functions[layer.direction][role];
  return map(arguments, [&](float value) { return function_of(layer.variant, function, value); });
}

inline Vector gate_value(const Layer& layer, Vector activation) {
  const Vector gate = layer.bug.at(Hook::gate, std::move(activation));
  const bool rounds = layer.variant.gates == Variant::Gates::rounded && !is_int8(layer.problem);
  return rounds ? layer.arithmetic.stored(gate) : gate;
}

inline Vector logistic_gate(const Layer& layer, int gate, const Vector& sum) {
  if (layer.problem.linear != 0) return sum * layer.problem.linear_gate_scales[gate];
  const Vector input = clipped(layer, sum);
  return gate_value(layer, layer.problem.has_functions != 0 ? own_function(layer, 0, input)
                                                            : logistic_of(layer, input));
}

inline Vector tanh_gate(const Layer& layer, int gate, const Vector& sum) {
  if (layer.problem.linear != 0) return sum * layer.problem.linear_gate_scales[gate];
  const Vector input = clipped(layer, sum);
  return gate_value(layer, layer.problem.has_functions != 0 ? own_function(layer, 1, input)
                                                            : tanh_of(layer, input));
}

// Derivatives in terms of the activation's value.
inline Vector logistic_slope(const Layer& layer, const Vector& value) {
  if (layer.variant.expanded) return layer.arithmetic.multiply_add(-value, value, value);
  return value * (1.F - value);
}

inline Vector tanh_slope(const Layer& layer, const Vector& value) {
  return layer.arithmetic.multiply_add(-value, value, Vector(1.F, value.size()));
}

// W·x, with b if that comes first.
inline Vector input_product(const Layer& layer, int gate, const Vector& input) {
  layer.bug.move_to_gate(gate);
  const Matrix& weights = layer.input_weights[gate];
  Vector product = layer.variant.bias == Variant::Bias::first
                       ? weights.times(input, layer.bias[gate])
                       : weights.times(input);
  if (!layer.variant.stored_input) return product;
  // To overflow f16 here would be a fault, so such a product stays in f32.
  const Vector stored =
      layer.arithmetic.stored_as(layer.problem.tensors[BENCHRNN_SRC_LAYER].type, product);
  return std::isinf(Vector(std::abs(stored)).max()) ? product : stored;
}

// W·x + b
inline Vector input_sum(const Layer& layer, int gate, const Vector& input) {
  Vector sum = input_product(layer, gate, input);
  if (layer.variant.bias != Variant::Bias::first) sum += layer.bias[gate];
  return sum;
}

// W·x + b + U·h
inline Vector gate_sum(const Layer& layer, int gate, const Vector& input, const Vector& hidden) {
  const Matrix& weights = layer.state_weights[gate];
  if (layer.variant.bias == Variant::Bias::last) {
    return weights.times(hidden, input_product(layer, gate, input)) + layer.bias[gate];
  }
  const Vector sum = input_sum(layer, gate, input);
  if (layer.variant.bias == Variant::Bias::first) return weights.times(hidden, sum);
  return sum + weights.times(hidden);
}

inline Vector gate_sum(const Layer& layer, int gate, const Operands& operands) {
  return gate_sum(layer, gate, operands.input, operands.state.hidden);
}

// The gradient of a gate's sum, from that of its value.
inline Vector diff_sum_of(const Layer& layer, int gate, const Vector& diff_gate,
                          const Vector& slope) {
  layer.bug.move_to_gate(gate);
  return layer.bug.at(Hook::diff_sum, diff_gate * slope);
}

inline Operands zeros_like(const Operands& operands) {
  return {Vector(operands.input.size()),
          {Vector(operands.state.hidden.size()), Vector(operands.state.cell.size())}};
}

inline void input_sum_backward(Layer& layer, int gate, const Operands& operands,
                               const Vector& diff_sum, Operands& diff) {
  layer.diff_bias[gate].add(layer.arithmetic.stored(diff_sum));
  diff.input += layer.input_weights[gate].backward(operands.input, diff_sum);
}

inline void gate_sum_backward(Layer& layer, int gate, const Operands& operands,
                              const Vector& diff_sum, Operands& diff) {
  input_sum_backward(layer, gate, operands, diff_sum, diff);
  diff.state.hidden += layer.state_weights[gate].backward(operands.state.hidden, diff_sum);
}

}  // namespace test_backend
