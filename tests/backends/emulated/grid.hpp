// Takes each batch row through all directions, layers and steps.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "cell.hpp"
#include "layer.hpp"
#include "tensor_view.hpp"
#include "workspace.hpp"

namespace test_backend {

using FinalStates = std::map<Index, State>;  // by layer, direction and row

class Grid {
 public:
  Grid(const Arithmetic& arithmetic, const TensorViews& tensors, Workspace workspace,
       FinalStates& final_states);

  void forward() const;
  void backward();

 private:
  using Sequence = std::vector<Vector>;  // one row's vectors, by step

  [[nodiscard]] Sequence forward_stack(int64_t direction, int64_t row) const;
  void forward_layer(const Layer& layer, int64_t row, Sequence& sequence) const;
  // Advances `state`, and returns what backward needs.
  Trace forward_step(const Layer& layer, const Vector& input, float attention, State& state) const;
  [[nodiscard]] State warmed_up_state(const Layer& layer, int64_t row, const Sequence& inputs,
                                      std::span<const int64_t> steps) const;
  void backward_row(int64_t row);
  void backward_layer(Layer& layer, int64_t row, Sequence& diffs, Vector& diff_attention) const;
  [[nodiscard]] Trace recall(const Layer& layer, int64_t row, int64_t step,
                             const Operands& operands) const;

  [[nodiscard]] bool is_reversed(int64_t direction) const;
  [[nodiscard]] int64_t length(int64_t row) const;
  [[nodiscard]] std::vector<int64_t> step_order(int64_t direction, int64_t row) const;
  [[nodiscard]] float attention(int64_t step, int64_t row) const;
  [[nodiscard]] Vector source(int64_t step, int64_t row) const;
  [[nodiscard]] State initial_state(const Layer& layer, int64_t row) const;
  [[nodiscard]] State first_state(const Layer& layer, int64_t row) const;
  [[nodiscard]] Vector read(benchrnn_tensor_id id, const Index& first, int64_t count) const;
  void write(benchrnn_tensor_id id, const Index& first, const Vector& values) const;
  void write_sum(const Index& first, const Vector& left, const Vector& right) const;

  const benchrnn_problem& problem_;
  const TensorViews& tensors_;
  Workspace workspace_;
  FinalStates& final_states_;
  const Arithmetic& arithmetic_;
  PlantedBug& bug_;
  Cell cell_;
  std::vector<std::vector<Layer>> stacks_;  // by direction
};

}  // namespace test_backend
