// The oneDNN backend, for any engine kind. On a CPU the primitive works in the driver's own buffers
// wherever it accepts their layout.
#include <omp.h>

#include <optional>
#include <vector>

#include "benchrnn/layer_by_layer.hpp"
#include "descriptor.hpp"
#include "gpu.hpp"
#include "int8_weights.hpp"
#include "limits.hpp"
#include "threads.hpp"
#include "zero_bias.hpp"

namespace benchrnn::onednn {
namespace {

constexpr std::array<int, BENCHRNN_TENSOR_COUNT> kArguments{DNNL_ARG_SRC_LAYER,
                                                            DNNL_ARG_AUGRU_ATTENTION,
                                                            DNNL_ARG_SRC_ITER,
                                                            DNNL_ARG_SRC_ITER_C,
                                                            DNNL_ARG_WEIGHTS_LAYER,
                                                            DNNL_ARG_WEIGHTS_ITER,
                                                            DNNL_ARG_WEIGHTS_PEEPHOLE,
                                                            DNNL_ARG_WEIGHTS_PROJECTION,
                                                            DNNL_ARG_BIAS,
                                                            DNNL_ARG_DST_LAYER,
                                                            DNNL_ARG_DST_ITER,
                                                            DNNL_ARG_DST_ITER_C,
                                                            DNNL_ARG_DIFF_SRC_LAYER,
                                                            DNNL_ARG_DIFF_AUGRU_ATTENTION,
                                                            DNNL_ARG_DIFF_SRC_ITER,
                                                            DNNL_ARG_DIFF_SRC_ITER_C,
                                                            DNNL_ARG_DIFF_WEIGHTS_LAYER,
                                                            DNNL_ARG_DIFF_WEIGHTS_ITER,
                                                            DNNL_ARG_DIFF_WEIGHTS_PEEPHOLE,
                                                            DNNL_ARG_DIFF_WEIGHTS_PROJECTION,
                                                            DNNL_ARG_DIFF_BIAS,
                                                            DNNL_ARG_DIFF_DST_LAYER,
                                                            DNNL_ARG_DIFF_DST_ITER,
                                                            DNNL_ARG_DIFF_DST_ITER_C};

bool is_matrix(int id) {
  return id == BENCHRNN_WEIGHTS_LAYER || id == BENCHRNN_WEIGHTS_ITER ||
         id == BENCHRNN_WEIGHTS_PROJECTION;
}

bool is_written(int id) { return id >= BENCHRNN_DST_LAYER && id <= BENCHRNN_DIFF_BIAS; }

// A tensor as one pass takes it: as the driver holds it, or as a copy in another layout.
struct Argument {
  benchrnn_tensor_id id;
  Layout layout;
  bool is_copied = false;
  Descriptor reorder_in, reorder_out;
  Memory copy;
};

struct Pass {
  Descriptor descriptor;
  std::vector<Argument> arguments;
  Kernel kernel;
  Memory scratch;
  std::vector<dnnl_exec_arg_t> bound;
};

class Rnn {
 public:
  Rnn(benchrnn_problem& problem, const benchrnn_host& host, benchrnn_plan& plan)
      : library_(Library::of(problem.device)), problem_(problem), host_(host) {
    if (problem.lengths != nullptr) throw BackendError(BENCHRNN_UNSUPPORTED, "no ragged lengths");
    require_release(library_, problem);
    add_pass(0, BENCHRNN_DIFF_SRC_LAYER);
    if (problem.purpose == BENCHRNN_GRADIENTS)
      add_pass(BENCHRNN_DIFF_SRC_LAYER, BENCHRNN_TENSOR_COUNT);
    name_implementation(plan, implementation_of(library_, passes_.back().descriptor));
    plan.workspace_bytes = size_of(library_, workspace_layout());
    plan.backward_keeps_workspace = 1;
    plan.is_sequential = library_.version().cpu_runtime == DNNL_RUNTIME_SEQ;
    // A GPU adds up diff_bias with atomics.
    plan.varies_between_runs = !library_.is_cpu() && problem.purpose == BENCHRNN_GRADIENTS;
    plan.is_reentrant = sees_parallel_regions(library_);
    for (const Pass& pass : passes_) {
      int64_t own_scratch = 0;
      DNNL_CALL(library_, primitive_desc_query, pass.descriptor.get(),
                dnnl_query_memory_consumption_s64, 0, &own_scratch);
      plan.scratch_bytes = std::max<uint64_t>(
          plan.scratch_bytes,
          own_scratch +
              size_of(library_, chosen_layout(library_, pass.descriptor, DNNL_ARG_SCRATCHPAD)));
      for (const Argument& argument : pass.arguments) {
        // Packed weights have the size that all the threads need.
        if (is_opaque(library_, argument.layout)) plan.is_reentrant = 0;
        const bool is_quantized_too = problem.quantization.weight_scale_count > 0;
        if (argument.is_copied)
          plan.copy_bytes += size_of(library_, argument.layout) * (is_quantized_too ? 6 : 1);
      }
    }
  }

  // A primitive belongs to the thread that made it, so these only warm the library's cache.
  void prepare() const {
    for (const Pass& pass : passes_) {
      make_kernel(library_, pass.descriptor);
      for (const Argument& argument : pass.arguments) {
        if (argument.reorder_in) make_kernel(library_, argument.reorder_in);
      }
    }
  }

  void load(void* const* data) {
    for (int id = 0; id < BENCHRNN_TENSOR_COUNT; ++id) {
      if (!held_layouts_[id]) continue;
      data_[id] = {static_cast<std::byte*>(data[id]), span_bytes(problem_.tensors[id])};
      held_[id] = on_engine(library_, held_layouts_[id], data_[id]);
    }
    workspace_ = allocate(workspace_layout(), BENCHRNN_TENSOR_COUNT);
    for (Pass& pass : passes_) bind(pass);
    has_loaded_ = has_loaded_ || omp_in_parallel() == 0;
  }

  void run(benchrnn_pass which, double& seconds) const {
    const Pass& pass = passes_[which];
    if (library_.is_cpu())
      return library_.execute(pass.kernel.get(), pass.bound.data(), pass.bound.size());
    if (problem_.cache != BENCHRNN_WARM) evict_gpu_caches(library_);
    seconds = time_on_gpu(library_, pass.kernel.get(), pass.bound);
  }

  void store() {
    for (Pass& pass : passes_) {
      for (const Argument& argument : pass.arguments) {
        if (argument.reorder_out)
          reorder(library_, argument.reorder_out, argument.copy, held_[argument.id]);
      }
      // With it goes the library's scratch memory, so that the next run starts from fresh poison.
      pass.kernel.reset();
    }
    for (int id = 0; id < BENCHRNN_TENSOR_COUNT && !library_.is_cpu(); ++id) {
      if (held_[id]) download(library_, held_[id], data_[id]);
    }
  }

 private:
  // The pass brings in the tensors from `first` to `end`; the earlier ones keep their layouts.
  void add_pass(int first, int end) {
    Layouts asked;
    for (int id = 0; id < end; ++id) {
      const benchrnn_tensor& tensor = problem_.tensors[id];
      if (tensor.any_layout != 0 && (id >= first || is_matrix(id))) {
        asked[id] = any_layout(library_, tensor);
      } else {
        asked[id] = id < first ? held_layouts_[id] : strided_layout(library_, as_named(tensor));
      }
    }

    Pass pass{describe_pass(library_, problem_, host_, asked,
                            first == 0 ? nullptr : passes_[0].descriptor)};
    for (int id = 0; id < end; ++id) {
      if (!asked[id]) continue;
      Argument& argument = pass.arguments.emplace_back(benchrnn_tensor_id(id));
      argument.layout = chosen_layout(library_, pass.descriptor, kArguments[id]);
      benchrnn_tensor& tensor = problem_.tensors[id];
      if (id >= first) {
        if (tensor.any_layout != 0 && tensor.type != BENCHRNN_S8)
          adopt_strides(library_, argument.layout, tensor);
        held_layouts_[id] = strided_layout(library_, tensor);
      }
      argument.is_copied = !are_equal(library_, argument.layout, held_layouts_[id]);
      // A GPU's reorder of int8 weights takes only f32.
      if (!argument.is_copied || (is_int8_matrix(id) && !library_.is_cpu())) continue;
      argument.reorder_in = describe_reorder(library_, held_layouts_[id], argument.layout, nullptr);
      if (is_written(id)) {
        argument.reorder_out =
            describe_reorder(library_, argument.layout, held_layouts_[id], nullptr);
      }
    }
    passes_.push_back(std::move(pass));
  }

  // With one step or one row, ntc is tnc. oneDNN's int8 kernels then take it under that name
  // always, and under its own only if the primitive cache happens to hold the other.
  [[nodiscard]] benchrnn_tensor as_named(benchrnn_tensor tensor) const {
    if (problem_.quantization.weight_scale_count == 0 || tensor.rank != 3) return tensor;
    const int64_t steps = tensor.dims[0], rows = tensor.dims[1], channels = tensor.dims[2];
    if ((steps == 1 && tensor.strides[1] == channels) ||
        (rows == 1 && tensor.strides[0] == channels)) {
      tensor.strides[0] = rows * channels;
      tensor.strides[1] = channels;
    }
    return tensor;
  }

  [[nodiscard]] Layout workspace_layout() const {
    return chosen_layout(library_, passes_[0].descriptor, DNNL_ARG_WORKSPACE);
  }

  Memory allocate(const Layout& layout, benchrnn_tensor_id copy_of,
                  void** address = nullptr) const {
    if (!layout) return {};
    if (!library_.is_cpu()) return make_memory(library_, layout, DNNL_MEMORY_ALLOCATE);
    void* data = host_.allocate(host_.context, size_of(library_, layout), copy_of);
    if (data == nullptr) throw std::bad_alloc();
    if (address != nullptr) *address = data;
    return make_memory(library_, layout, data);
  }

  void bind(Pass& pass) {
    pass.kernel = make_kernel(library_, pass.descriptor);
    // Another case's cached kernel may need more than this one's: see docs/onednn-bugs.md.
    const Descriptor made_from = descriptor_of(library_, pass.kernel);
    pass.scratch =
        allocate(chosen_layout(library_, made_from, DNNL_ARG_SCRATCHPAD), BENCHRNN_TENSOR_COUNT);
    pass.bound.clear();
    if (workspace_) pass.bound.push_back({DNNL_ARG_WORKSPACE, workspace_.get()});
    if (pass.scratch) pass.bound.push_back({DNNL_ARG_SCRATCHPAD, pass.scratch.get()});
    for (Argument& argument : pass.arguments) {
      if (argument.is_copied) copy_in(argument);
      const Memory& memory = argument.is_copied ? argument.copy : held_[argument.id];
      pass.bound.push_back({kArguments[argument.id], memory.get()});
    }
  }

  void copy_in(Argument& argument) {
    const benchrnn_tensor_id id = argument.id;
    void* packed = nullptr;
    argument.copy = allocate(argument.layout, id, &packed);
    const auto* levels = reinterpret_cast<const int8_t*>(data_[id].data());
    if (!argument.reorder_in)
      return quantize_weights(library_, problem_, host_, id, levels, argument.layout,
                              argument.copy);
    if (is_int8_matrix(id) && omp_in_parallel() != 0) return reorder_on_one_thread(argument);
    reorder(library_, argument.reorder_in, held_[id], argument.copy);
    if (is_int8_matrix(id) && !has_loaded_)
      check_quantizing_reorder(library_, problem_, host_, id, levels, argument.layout, packed);
  }

  // The reorder of int8 weights is wrong on fewer threads than it was created for.
  void reorder_on_one_thread(const Argument& argument) const {
    const int threads = omp_get_max_threads();
    omp_set_num_threads(1);
    reorder(library_,
            describe_reorder(library_, held_layouts_[argument.id], argument.layout, nullptr),
            held_[argument.id], argument.copy);
    omp_set_num_threads(threads);
  }

  [[nodiscard]] bool is_int8_matrix(int id) const {
    return is_matrix(id) && problem_.tensors[id].type == BENCHRNN_S8;
  }

  const Library& library_;
  benchrnn_problem& problem_;
  const benchrnn_host& host_;
  std::vector<Pass> passes_;
  // The tensors as the driver holds them.
  Layouts held_layouts_;
  std::array<Memory, BENCHRNN_TENSOR_COUNT> held_;
  std::array<std::span<std::byte>, BENCHRNN_TENSOR_COUNT> data_;
  Memory workspace_;
  bool has_loaded_ = false;  // on all the threads
};

// Makes each call on the threads that the driver offers for it.
class ThreadedRnn {
 public:
  // On AArch64, the Compute Library keeps the weights that it has packed.
  static constexpr uint32_t kFeatures =
      BENCHRNN_JOINED_STACKS | BENCHRNN_NO_BIAS | (kIsX64 ? BENCHRNN_STATELESS : 0);

  static std::string describe(const benchrnn_device& device) {
    return Library::of(device).description();
  }

  ThreadedRnn(benchrnn_problem& problem, const benchrnn_host& host, benchrnn_plan& plan)
      : library_(Library::of(problem.device)) {
    on_threads(library_, [&] { rnn_.emplace(problem, host, plan); });
  }

  void prepare() {
    on_threads(library_, [&] { rnn_->prepare(); });
  }

  void load(void* const* data) {
    on_threads(library_, [&] { rnn_->load(data); });
  }

  void run(benchrnn_pass pass, double& seconds) {
    const auto work = [&] { rnn_->run(pass, seconds); };
    on_threads(library_,
               std::cref(work));  // by reference, so that nothing is allocated while timed
  }

  void store() {
    on_threads(library_, [&] { rnn_->store(); });
  }

 private:
  const Library& library_;
  std::optional<WithZeroBias<LayerByLayer<Rnn>>> rnn_;
};

}  // namespace
}  // namespace benchrnn::onednn

const benchrnn_backend* benchrnn_backend_entry() {
  return benchrnn::module<benchrnn::onednn::ThreadedRnn>("onednn");
}
