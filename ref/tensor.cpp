#include "ref/tensor.hpp"

#include <vector>

#include "ref/simd/convert.hpp"

namespace benchrnn::ref {
namespace {

struct Description {
  std::string_view name;
  Role role;
  std::vector<std::string_view> axes;
  Index (*dims)(const Problem&);
  bool (*present)(const Problem&);
};

Index per_state(const Problem& p, int64_t channels) {
  return {p.layers, p.directions(), p.batch, channels};
}

Index per_gate(const Problem& p, int64_t inputs) {
  return {p.layers, p.directions(), inputs, p.gates(), p.hidden_channels};
}

const Description& describe(Tensor tensor) {
  using P = const Problem&;
  using Axes = std::vector<std::string_view>;
  static const Axes sequence{"step", "row", "channel"};
  static const Axes state{"layer", "direction", "row", "channel"};
  static const Axes matrices{"layer", "direction", "input", "gate", "channel"};
  static const Axes matrix{"layer", "direction", "input", "channel"};
  static const Axes vectors{"layer", "direction", "gate", "channel"};
  constexpr auto always = [](P) { return true; };
  static const std::array<Description, kForwardTensorCount> table{{
      {"src_layer", Role::source, sequence,
       [](P p) { return Index{p.steps, p.batch, p.input_channels}; }, always},
      {"attention", Role::source, sequence, [](P p) { return Index{p.steps, p.batch, 1}; },
       [](P p) { return p.has_attention(); }},
      {"src_iter", Role::source, state, [](P p) { return per_state(p, p.state_channels); },
       [](P p) { return !p.omitted.src_iter; }},
      {"src_iter_c", Role::source, state, [](P p) { return per_state(p, p.hidden_channels); },
       [](P p) { return p.has_cell_state() && !p.omitted.src_iter; }},
      {"weights_layer", Role::parameter, matrices,
       [](P p) { return per_gate(p, p.widest_input()); }, always},
      {"weights_iter", Role::parameter, matrices, [](P p) { return per_gate(p, p.state_channels); },
       always},
      {"weights_peephole", Role::parameter, vectors,
       [](P p) { return Index{p.layers, p.directions(), 3, p.hidden_channels}; },
       [](P p) { return p.peephole; }},
      {"weights_projection", Role::parameter, matrix,
       [](P p) { return Index{p.layers, p.directions(), p.hidden_channels, p.output_channels}; },
       [](P p) { return p.projection; }},
      {"bias", Role::parameter, vectors,
       [](P p) { return Index{p.layers, p.directions(), p.bias_gates(), p.hidden_channels}; },
       [](P p) { return !p.omitted.bias; }},
      {"dst_layer", Role::result, sequence,
       [](P p) { return Index{p.steps, p.batch, p.combined_channels()}; }, always},
      {"dst_iter", Role::result, state, [](P p) { return per_state(p, p.output_channels); },
       [](P p) { return !p.omitted.dst_iter; }},
      {"dst_iter_c", Role::result, state, [](P p) { return per_state(p, p.hidden_channels); },
       [](P p) { return p.has_cell_state() && !p.omitted.dst_iter; }},
  }};
  return table[index_of(primal(tensor))];
}

}  // namespace

std::string name_of(Tensor tensor) {
  return (is_gradient(tensor) ? "diff_" : "") + std::string(describe(tensor).name);
}

Role role_of(Tensor tensor) { return describe(tensor).role; }

std::span<const std::string_view> axes_of(Tensor tensor) { return describe(tensor).axes; }

Index dims_of(Tensor tensor, const Problem& problem) { return describe(tensor).dims(problem); }

bool is_present(Tensor tensor, const Problem& problem) {
  if (is_gradient(tensor) && !problem.is_backward()) return false;
  const bool is_final_gradient =
      tensor == diff(Tensor::dst_iter) || tensor == diff(Tensor::dst_iter_c);
  if (is_final_gradient && problem.omitted.diff_dst_iter) return false;
  return describe(tensor).present(problem);
}

bool is_output(Tensor tensor) { return (role_of(tensor) == Role::result) != is_gradient(tensor); }

View View::dense(Tensor tensor, const Problem& problem, Type type) {
  if (!is_present(tensor, problem)) return {};
  View view{nullptr, type, static_cast<int>(axes_of(tensor).size()), dims_of(tensor, problem), {}};
  int64_t stride = 1;
  for (int axis = view.rank - 1; axis >= 0; --axis) {
    view.strides[axis] = stride;
    stride *= view.dims[axis];
  }
  return view;
}

int64_t View::lines() const {
  int64_t count = 1;
  for (int axis = 0; axis + 1 < rank; ++axis) count *= dims[axis];
  return count;
}

Index View::index_of(int64_t line, int64_t channel) const {
  Index index{};
  index[rank - 1] = channel;
  for (int axis = rank - 2; axis > 0; --axis) {
    index[axis] = line % dims[axis];
    line /= dims[axis];
  }
  index[0] = line;
  return index;
}

std::byte* View::address(const Index& index) const {
  int64_t offset = 0;
  for (int axis = 0; axis < rank; ++axis) offset += index[axis] * strides[axis];
  return data + offset * format_of(type).bytes;
}

void View::read(int64_t line, int64_t first_channel, std::span<double> values) const {
  decode(type, address(index_of(line, first_channel)), strides[rank - 1], values);
}

void View::write(const Index& first, std::span<const float> values) const {
  encode(type, values, address(first), strides[rank - 1]);
}

}  // namespace benchrnn::ref
