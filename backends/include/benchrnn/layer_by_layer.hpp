// Runs a joined stack as one kernel for each layer. LayerByLayer<Kernel> is itself a class for
// module<>(), which gives any other problem to one Kernel as it is.
//
// The Kernel must work on a CPU, and read and write its sequences in place during run().
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <deque>
#include <optional>
#include <string>

#include "benchrnn/module.hpp"

namespace benchrnn {
namespace detail {

// Copies the part that has those dimensions. A null source is zeros.
inline void copy_part(const int64_t* dims, const benchrnn_tensor& source, const std::byte* from,
                      const benchrnn_tensor& target, std::byte* to) {
  const size_t bytes = element_bytes(target.type);
  const int last = target.rank - 1;
  const bool has_runs = source.strides[last] == 1 && target.strides[last] == 1;
  const int outer_axes = has_runs ? last : target.rank;
  const size_t size = (has_runs ? dims[last] : 1) * bytes;
  for (int64_t run = 0;; ++run) {
    int64_t rest = run, read = 0, written = 0;
    for (int axis = outer_axes - 1; axis >= 0; rest /= dims[axis--]) {
      read += rest % dims[axis] * source.strides[axis];
      written += rest % dims[axis] * target.strides[axis];
    }
    if (rest > 0) return;
    if (from == nullptr) {
      std::memset(to + written * bytes, 0, size);
    } else {
      std::memcpy(to + written * bytes, from + read * bytes, size);
    }
  }
}

// What a tensor is to one layer of a stack.
enum class Part : uint8_t { input, output, state, parameter };

inline Part part_of(int id) {
  const int primal = id % BENCHRNN_DIFF_SRC_LAYER;
  if (primal == BENCHRNN_SRC_LAYER) return Part::input;
  if (primal == BENCHRNN_DST_LAYER) return Part::output;
  return primal >= BENCHRNN_WEIGHTS_LAYER && primal <= BENCHRNN_BIAS ? Part::parameter
                                                                     : Part::state;
}

// Whether the tensor passes from one layer to the next. The driver has no memory for such a one.
inline bool is_between(const benchrnn_problem& stack, int64_t layer, int id) {
  return (part_of(id) == Part::input && layer > 0) ||
         (part_of(id) == Part::output && layer + 1 < stack.layers);
}

// States are slices of the stack's, and parameters are copies in any layout.
inline benchrnn_problem problem_of_layer(const benchrnn_problem& stack, int64_t layer) {
  benchrnn_problem own = stack;
  own.layers = 1;
  own.stack = BENCHRNN_APART;
  own.layer_list += layer;
  own.input_channels = own.layer_list->input_channels;
  for (int id = 0; id < BENCHRNN_TENSOR_COUNT; ++id) {
    benchrnn_tensor& tensor = own.tensors[id];
    if (tensor.rank == 0) continue;
    const int primal = id % BENCHRNN_DIFF_SRC_LAYER;
    if (primal == BENCHRNN_SRC_LAYER || primal == BENCHRNN_WEIGHTS_LAYER)
      tensor.dims[2] = own.input_channels;
    if (is_between(stack, layer, id)) {
      tensor.type = stack.tensors[id - primal + BENCHRNN_SRC_LAYER].type;
      tensor.any_layout = 0;
      make_row_major(tensor);
    } else if (part_of(id) == Part::state) {
      tensor.dims[0] = 1;
      tensor.any_layout = 0;
    } else if (part_of(id) == Part::parameter) {
      tensor.dims[0] = 1;
      tensor.any_layout = 1;
      make_row_major(tensor);
    }
  }
  return own;
}

}  // namespace detail

template <class Kernel>
class LayerByLayer {
 public:
  static constexpr uint32_t kFeatures = detail::features_of<Kernel>() | BENCHRNN_JOINED_STACKS;
  static constexpr uint32_t kCells = detail::cells_of<Kernel>();

  static std::string describe(const benchrnn_device& device) { return Kernel::describe(device); }

  LayerByLayer(benchrnn_problem& problem, const benchrnn_host& host, benchrnn_plan& plan)
      : problem_(problem), host_(host) {
    if (problem.stack == BENCHRNN_APART) {
      layers_.emplace_back().kernel.emplace(problem, host, plan);
      return;
    }
    if (problem.device.engine != BENCHRNN_CPU)
      throw BackendError(BENCHRNN_UNSUPPORTED, "a joined stack needs a CPU");
    const benchrnn_problem asked = problem;
    std::string names;
    for (int64_t index = 0; index < problem.layers; ++index) {
      Layer& layer = layers_.emplace_back();
      layer.problem = detail::problem_of_layer(asked, index);
      benchrnn_plan own{};
      layer.kernel.emplace(layer.problem, layers_host_, own);
      adopt(index, own, plan);
      const std::string name = std::string("/") + own.implementation;
      if ((names + "/").find(name + "/") == std::string::npos) names += name;
    }
    name_implementation(plan, kPrefix + names.substr(1));
    if (host.select(host.context, plan.implementation) == 0)
      throw BackendError(BENCHRNN_NOT_SELECTED, "");
  }

  void prepare() {
    if constexpr (requires(Kernel kernel) { kernel.prepare(); }) {
      for (Layer& layer : layers_) layer.kernel->prepare();
    }
  }

  void load(void* const* data) {
    if (problem_.stack == BENCHRNN_APART) return layers_[0].kernel->load(data);
    std::copy_n(data, data_.size(), data_.begin());
    for (int64_t index = 0; index < problem_.layers; ++index) {
      Layer& layer = layers_[index];
      for (int id = 0; id < BENCHRNN_TENSOR_COUNT; ++id)
        layer.data[id] = data[id] == nullptr ? nullptr : memory_for(index, id);
      layer.kernel->load(layer.data.data());
    }
  }

  void run(benchrnn_pass pass, double& seconds) {
    if (problem_.stack == BENCHRNN_APART) return layers_[0].kernel->run(pass, seconds);
    for (int64_t at = 0; at < problem_.layers; ++at) {
      double unused = 0;
      layers_[pass == BENCHRNN_FORWARD ? at : problem_.layers - 1 - at].kernel->run(pass, unused);
    }
  }

  void store() {
    for (Layer& layer : layers_) layer.kernel->store();
    if (problem_.stack == BENCHRNN_APART) return;
    for (int id = BENCHRNN_DIFF_WEIGHTS_LAYER; id <= BENCHRNN_DIFF_BIAS; ++id) {
      const benchrnn_tensor& whole = problem_.tensors[id];
      if (whole.rank == 0) continue;
      // For the rows that no layer uses.
      if (id == BENCHRNN_DIFF_WEIGHTS_LAYER && problem_.overwrite_gradients != 0)
        detail::copy_part(whole.dims, whole, nullptr, whole, slice(0, id));
      for (int64_t index = 0; index < problem_.layers; ++index) {
        const benchrnn_tensor& own = layers_[index].problem.tensors[id];
        detail::copy_part(own.dims, own, static_cast<std::byte*>(layers_[index].data[id]), whole,
                          slice(index, id));
      }
    }
  }

 private:
  using Data = std::array<void*, BENCHRNN_TENSOR_COUNT>;
  using Part = detail::Part;
  static constexpr const char* kPrefix = "per_layer:";

  struct Layer {
    benchrnn_problem problem{};
    Data data{};
    std::optional<Kernel> kernel;
  };

  // Copies the types and layouts that a layer's kernel chose, and its plan, to the stack's.
  void adopt(int64_t index, const benchrnn_plan& own, benchrnn_plan& plan) {
    const benchrnn_plan before = plan;
    plan = own;
    plan.workspace_bytes += before.workspace_bytes;
    plan.scratch_bytes += before.scratch_bytes;
    plan.copy_bytes += before.copy_bytes;
    if (index > 0 && before.is_reentrant == 0) plan.is_reentrant = 0;
    for (int id = 0; id < BENCHRNN_TENSOR_COUNT; ++id) {
      benchrnn_tensor& whole = problem_.tensors[id];
      const benchrnn_tensor& chosen = layers_[index].problem.tensors[id];
      const Part part = detail::part_of(id);
      if (detail::is_between(problem_, index, id)) {
        if (part == Part::output) plan.workspace_bytes += span_bytes(chosen);
      } else if (part == Part::input || part == Part::output) {
        whole = chosen;
      } else {
        whole.type = chosen.type;
        if (part == Part::parameter) plan.copy_bytes += span_bytes(chosen);
        if (id != BENCHRNN_DIFF_BIAS) continue;
        whole.dims[2] = chosen.dims[2];
        make_row_major(whole);
      }
    }
  }

  [[nodiscard]] std::byte* slice(int64_t index, int id) const {
    const benchrnn_tensor& whole = problem_.tensors[id];
    return static_cast<std::byte*>(data_[id]) +
           index * whole.strides[0] * element_bytes(whole.type);
  }

  void* memory_for(int64_t index, int id) const {
    const Part part = detail::part_of(id);
    const bool is_between = detail::is_between(problem_, index, id);
    if (part == Part::state) return slice(index, id);
    if (part != Part::parameter && !is_between) return data_[id];
    if (part == Part::input) return layers_[index - 1].data[id + BENCHRNN_DST_LAYER];
    const benchrnn_tensor& own = layers_[index].problem.tensors[id];
    // A kernel may take padding after the last element for part of its tensor.
    const size_t bytes = own.strides[0] * own.dims[0] * element_bytes(own.type);
    void* memory = host_.allocate(host_.context, std::max(bytes, span_bytes(own)),
                                  is_between ? BENCHRNN_TENSOR_COUNT : benchrnn_tensor_id(id));
    if (memory == nullptr) throw std::bad_alloc();
    if (!is_between) {
      detail::copy_part(own.dims, problem_.tensors[id], slice(index, id), own,
                        static_cast<std::byte*>(memory));
    }
    return memory;
  }

  static const benchrnn_host& host_of(void* self) {
    return static_cast<LayerByLayer*>(self)->host_;
  }

  benchrnn_problem& problem_;
  const benchrnn_host& host_;
  // As the driver's host, except that select() adds kPrefix to the name.
  benchrnn_host layers_host_{
      this,
      [](void* self, const char* text) { host_of(self).explain(host_of(self).context, text); },
      [](void* self, const char* name) {
        return host_of(self).select(host_of(self).context, (kPrefix + std::string(name)).c_str());
      },
      [](void* self, size_t bytes, benchrnn_tensor_id copy_of) {
        return host_of(self).allocate(host_of(self).context, bytes, copy_of);
      }};
  std::deque<Layer> layers_;
  Data data_{};
};

}  // namespace benchrnn
