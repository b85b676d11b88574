// What the grid knows of a cell, and what a cell is given. A new cell is one file and one row in
// cell.cpp.
#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ref/arithmetic.hpp"
#include "ref/lanes.hpp"
#include "ref/model.hpp"

namespace benchrnn::ref {

// A layer keeps these series from forward to backward. The cell's own follow, as `kSaved + n`.
inline constexpr int kInput = 0, kState = 1, kSaved = 2;
inline constexpr int kMaxSeries = 12;
inline constexpr int kOnes = -1;

// The LSTM gate that each peephole feeds.
inline constexpr std::array<int, 3> kPeepholeGates{0, 1, 3};

// After backward, one gate of a parameter's gradient is the sum over steps and rows of
// transpose(operand) * gradient, both of them series.
struct Term {
  Tensor parameter;
  int gate;
  int operand, gradient;
};

// The lines of a parameter's gradient that one term fills: one for each channel of its operand.
struct TermLines : MatrixLines {
  int64_t count;

  [[nodiscard]] int64_t of(int64_t input) const { return first + input * stride; }
};
TermLines term_lines(const Model& model, const Term& term, int64_t stacked_layer);

// What an activation is for. An RNN has only the first role.
inline constexpr int kOfGate = 0, kOfCandidate = 1, kOfCellState = 2;

// One cell of the grid: a layer at one position.
struct Step {
  const Model& model;
  const LayerWeights& weights;
  Arithmetic& arithmetic;
  std::array<Channels, kMaxSeries> series;
  Channels next_state, cell_state, next_cell_state;
  Lanes attention;

  [[nodiscard]] size_t channels() const { return model.problem.hidden_channels; }
  void set_to_bias(int gate, Channels values) const;
  // values = bias + input * W[gate] + state * U[gate]
  void preactivate(int gate, ConstChannels state, Channels values) const;
  // With Problem::linear, it multiplies by `linear_scale` instead.
  void activate(int role, Channels values, double linear_scale) const;
  // Rounds or quantises a value that is about to be a product's operand.
  void store(Channels values) const;
};

struct StepGradients {
  Channels next_state;    // given
  Channels cell_state;    // given for the next cell state, and replaced
  Channels input, state;  // zero, to be added to
  Channels spare;         // for the cell to use: at least hidden_channels
  Lanes attention{};

  // Rounds the gradient of a gate's sum, and sends it back through the gate's two matrices.
  void propagate(const Step& step, int gate, Channels gradient, Channels to_state) const;
};

// The derivatives, from the activations' results.
inline Lanes logistic_slope(const Lanes& y) { return y * (1 - y); }
inline Lanes tanh_slope(const Lanes& y) { return 1 - y * y; }

struct Equations {
  // The width of each series that the cell saves.
  std::vector<int64_t> (*saved)(const Problem&);
  std::vector<Term> (*terms)(const Problem&);
  void (*forward)(const Step&);
  void (*backward)(const Step&, StepGradients&);  // null for inference only
};

struct Cell {
  std::string_view name;  // for --alg
  int gates, bias_gates, roles;
  bool has_cell_state = false;
  bool blends_state = false;  // the new state is mixed with the old, channel by channel
  bool has_attention = false;
  int memory_gate = -1;  // near 1, it keeps the state
  // The size of weights that keeps a signal level on its way up a stack.
  double stack_gain = 1;
  std::array<std::string_view, kMaxGates> gate_names;
  const Equations& equations;
};

// In CellKind's order.
std::span<const Cell> all_cells();
inline const Cell& cell_of(CellKind kind) { return all_cells()[static_cast<size_t>(kind)]; }
// One for each gate of each parameter's gradient that the model has.
std::vector<Term> terms_of(const Model& model);
// Of a parameter's gradient; empty if it has only one.
std::string gate_name(const Model& model, Tensor tensor, int64_t gate);

// The terms of a gate whose gradient is the series kSaved + gate.
void add_gate_terms(std::vector<Term>& terms, int gate, int state_operand = kState);

extern const Equations kRnn, kLstm, kCoupledLstm, kGru, kLinearBeforeResetGru;

}  // namespace benchrnn::ref
