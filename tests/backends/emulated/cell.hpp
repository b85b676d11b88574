// One step of one batch row through one layer, and the pieces that the cells share.
#pragma once

#include <array>
#include <cmath>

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
  State next;
};

struct Cell {
  Trace (*forward)(const Layer&, const Operands&);
  Operands (*backward)(Layer&, const Operands&, const Trace&, const State& diff_next);
};

Cell rnn_cell();
Cell lstm_cell();
Cell gru_cell();  // with or without attention and linear-before-reset

inline Vector logistic_gate(const Layer& layer, int gate, const Vector& sum) {
  if (layer.problem.linear != 0) return sum * layer.problem.linear_gate_scales[gate];
  return map(sum, [](float value) { return 1 / (1 + std::exp(-value)); });
}

inline Vector tanh_gate(const Layer& layer, int gate, const Vector& sum) {
  if (layer.problem.linear != 0) return sum * layer.problem.linear_gate_scales[gate];
  return std::tanh(sum);
}

// Derivatives in terms of the activation's value.
inline Vector logistic_slope(const Vector& value) { return value * (1.F - value); }
inline Vector tanh_slope(const Vector& value) { return 1.F - value * value; }

// W·x + b
inline Vector input_sum(const Layer& layer, int gate, const Vector& input) {
  return layer.input_weights[gate].times(input) + layer.bias[gate];
}

// W·x + b + U·h
inline Vector gate_sum(const Layer& layer, int gate, const Operands& operands) {
  return input_sum(layer, gate, operands.input) +
         layer.state_weights[gate].times(operands.state.hidden);
}

inline Operands zeros_like(const Operands& operands) {
  return {Vector(operands.input.size()),
          {Vector(operands.state.hidden.size()), Vector(operands.state.cell.size())}};
}

inline void input_sum_backward(Layer& layer, int gate, const Operands& operands,
                               const Vector& diff_sum, Operands& diff) {
  layer.diff_bias[gate] += layer.arithmetic.stored(diff_sum);
  diff.input += layer.input_weights[gate].backward(operands.input, diff_sum);
}

inline void gate_sum_backward(Layer& layer, int gate, const Operands& operands,
                              const Vector& diff_sum, Operands& diff) {
  input_sum_backward(layer, gate, operands, diff_sum, diff);
  diff.state.hidden += layer.state_weights[gate].backward(operands.state.hidden, diff_sum);
}

}  // namespace test_backend
