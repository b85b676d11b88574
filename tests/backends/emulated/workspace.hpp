// The traces that forward leaves for backward, in memory that the driver lends.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "cell.hpp"

namespace test_backend {

inline int64_t direction_count(const benchrnn_problem& problem) {
  return problem.direction == BENCHRNN_CONCAT || problem.direction == BENCHRNN_SUM ? 2 : 1;
}

class Workspace {
 public:
  static size_t bytes(const benchrnn_problem& problem) {
    if (problem.purpose == BENCHRNN_INFERENCE) return 0;
    return problem.layers * direction_count(problem) * problem.batch * problem.steps *
           trace_size(problem) * sizeof(float);
  }

  explicit Workspace(void* memory = nullptr) : memory_(static_cast<float*>(memory)) {}

  void save(const Layer& layer, int64_t row, int64_t step, Trace trace) const {
    if (layer.problem.purpose == BENCHRNN_INFERENCE) return;
    if (layer.variant.gates != Variant::Gates::f32) {
      for (Vector& gate : trace.gates) gate = layer.arithmetic.stored(gate);
    }
    float* next = slot(layer, row, step);
    for (const Field& field : fields(layer.problem, trace)) {
      std::ranges::copy(*field.values, next);
      next += field.size;
    }
  }

  [[nodiscard]] Trace recall(const Layer& layer, int64_t row, int64_t step) const {
    Trace trace;
    const float* next = slot(layer, row, step);
    for (const Field& field : fields(layer.problem, trace)) {
      *field.values = Vector(next, field.size);
      next += field.size;
    }
    return trace;
  }

 private:
  struct Field {
    Vector* values;
    int64_t size;
  };

  static std::array<Field, 7> fields(const benchrnn_problem& problem, Trace& trace) {
    const int64_t hidden = problem.hidden_channels;
    auto& [first, second, third, fourth] = trace.gates;
    return {{{&first, hidden},
             {&second, hidden},
             {&third, hidden},
             {&fourth, hidden},
             {&trace.inner, hidden},
             {&trace.next.cell, hidden},
             {&trace.next.hidden, problem.output_channels}}};
  }

  static int64_t trace_size(const benchrnn_problem& problem) {
    Trace trace;
    int64_t size = 0;
    for (const Field& field : fields(problem, trace)) size += field.size;
    return size;
  }

  [[nodiscard]] float* slot(const Layer& layer, int64_t row, int64_t step) const {
    const benchrnn_problem& problem = layer.problem;
    const int64_t stack = (layer.layer * direction_count(problem)) + layer.direction;
    const int64_t sequence = (stack * problem.batch) + row;
    return memory_ + (((sequence * problem.steps) + step) * trace_size(problem));
  }

  float* memory_;
};

}  // namespace test_backend
