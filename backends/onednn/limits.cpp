// Each limit claims no more than oneDNN's source does, since it turns a refusal into a skip.
#include "limits.hpp"

#include <oneapi/dnnl/dnnl_debug.h>

#include <algorithm>
#include <map>

#include "descriptor.hpp"

namespace benchrnn::onednn {
namespace {

// The name of the engine's matrix product in that type; empty if it has none.
const std::string& matmul_of(const Library& library, benchrnn_type type) {
  static std::map<std::pair<const Library*, benchrnn_type>, std::string> known;
  const auto [entry, is_new] = known.try_emplace({&library, type});
  if (!is_new) return entry->second;
  const Layout square = any_layout(library, {2, type, 1, {16, 16}, {}});
  dnnl_primitive_desc_t made = nullptr;
  if (DNNL(library, matmul_primitive_desc_create)(&made, library.engine(), square.get(),
                                                  square.get(), nullptr, square.get(),
                                                  nullptr) == dnnl_success) {
    entry->second = implementation_of(library, {made, DNNL(library, primitive_desc_destroy)});
  }
  return entry->second;
}

// Whether the steps follow each other as the rows do.
bool is_one_matrix(const benchrnn_tensor& sequence) {
  return sequence.strides[0] == sequence.dims[1] * sequence.strides[1];
}

bool is_dense(const benchrnn_tensor& tensor) {
  size_t bytes = element_bytes(tensor.type);
  for (int axis = 0; axis < tensor.rank; ++axis) bytes *= tensor.dims[axis];
  return tensor.rank == 0 || bytes == span_bytes(tensor);
}

struct Limit {
  bool applies;
  const char* reason;
};

const char* first_of(std::initializer_list<Limit> limits) {
  const auto* found = std::ranges::find(limits, true, &Limit::applies);
  return found == limits.end() ? nullptr : found->reason;
}

class Limits {
 public:
  Limits(const Library& library, const benchrnn_problem& problem)
      : library_(library), problem_(problem) {}

  [[nodiscard]] const char* of_any_engine() const {
    return first_of({
        {is_int8_ && (trains_ || (!is_lstm_ && problem_.cell != BENCHRNN_GRU)),
         "int8 needs LSTM or GRU inference"},
        {type_ == BENCHRNN_S8 && !is_lstm_, "s8 needs an LSTM"},
        {is_int8_ && tensor(BENCHRNN_WEIGHTS_LAYER).any_layout == 0,
         "int8 needs weights in any layout"},
        {is_int8_ && has(BENCHRNN_WEIGHTS_PEEPHOLE), "no int8 peephole"},
        {has(BENCHRNN_DIFF_DST_LAYER) && has(BENCHRNN_DST_ITER) != has(BENCHRNN_DIFF_DST_ITER),
         "backward needs dst_iter and its gradient together"},
    });
  }

  [[nodiscard]] const char* of_cpu() const {
    const std::string_view isa = library_.isa();
    const bool has_pool = library_.version().cpu_runtime == DNNL_RUNTIME_THREADPOOL;
    const bool is_before_avx2 = isa == "cpu_isa_sse41" || isa == "cpu_isa_avx";
    // As in ldgoi, where ldigo has the input channels before the gates.
    const auto has_inputs_last = [](const benchrnn_tensor& weights) {
      return weights.rank > 0 && weights.any_layout == 0 &&
             weights.strides[2] < weights.dims[3] * weights.dims[4];
    };
    const bool has_one_cell_state = has(BENCHRNN_SRC_ITER_C) != has(BENCHRNN_DST_ITER_C);
    const benchrnn_type cell_type =
        tensor(has(BENCHRNN_SRC_ITER_C) ? BENCHRNN_SRC_ITER_C : BENCHRNN_DST_ITER_C).type;
    return first_of({
        {is_int8_ && !kIsX64, "int8 needs x86-64"},
        {is_int8_ && !(is_one_matrix(tensor(BENCHRNN_SRC_LAYER)) &&
                       is_one_matrix(tensor(BENCHRNN_DST_LAYER))),
         "int8 needs tnc without padding"},
        {is_int8_ && has_pool && (is_before_avx2 || type_ == BENCHRNN_S8),
         "with a threadpool, u8 needs AVX2 and s8 needs AMX"},
        {has_inputs_last(tensor(BENCHRNN_DIFF_WEIGHTS_LAYER)), "no ldgoi weight gradients"},
        {has_inputs_last(tensor(BENCHRNN_WEIGHTS_LAYER)), "forward needs ldigo weights"},
        {type_ == BENCHRNN_F16 && library_.version().minor < 4, "f16 needs oneDNN 3.4"},
        {type_ == BENCHRNN_F16 && trains_, "no f16 training"},
        {is_half_ && trains_ && isa == "cpu_isa_avx2_vnni_2",
         "no bf16 training with this instruction set"},
        {is_half_ && has(BENCHRNN_DIFF_DST_LAYER) && !kIsX64, "this build has no bf16 backward"},
        {is_half_ && has(BENCHRNN_WEIGHTS_PROJECTION), "no bf16 or f16 projection"},
        // The library takes an absent cell state for f32, and wants both of one type.
        {has_one_cell_state && cell_type != BENCHRNN_F32,
         "a 16-bit cell state needs both src_iter and dst_iter, or neither"},
    });
  }

  [[nodiscard]] const char* of_gpu() const {
    const auto is_padded = [&](benchrnn_tensor_id id) { return !is_dense(tensor(id)); };
    const auto data = {BENCHRNN_SRC_LAYER, BENCHRNN_SRC_ITER, BENCHRNN_SRC_ITER_C,
                       BENCHRNN_DST_LAYER, BENCHRNN_DST_ITER, BENCHRNN_DST_ITER_C};
    return first_of({
        {problem_.cell != BENCHRNN_RNN && is_nvidia_or_amd(library_),
         "only VANILLA_RNN on NVIDIA and AMD GPUs"},
        {trains_ && tensor(BENCHRNN_BIAS).type != BENCHRNN_F32 && is_nvidia_or_amd(library_),
         "training on NVIDIA and AMD GPUs needs an f32 bias"},
        {has(BENCHRNN_ATTENTION), "no AUGRU on a GPU"},
        {has(BENCHRNN_WEIGHTS_PROJECTION) || has(BENCHRNN_WEIGHTS_PEEPHOLE),
         "no peephole or projection on a GPU"},
        {is_int8_ && (!is_lstm_ || type_ == BENCHRNN_S8), "int8 on a GPU needs a u8 LSTM"},
        {is_int8_ && std::ranges::any_of(data, is_padded), "int8 on a GPU takes no padding"},
        {tensor(BENCHRNN_BIAS).type == BENCHRNN_BF16, "no bf16 bias or cell state on a GPU"},
    });
  }

 private:
  [[nodiscard]] const benchrnn_tensor& tensor(benchrnn_tensor_id id) const {
    return problem_.tensors[id];
  }
  [[nodiscard]] bool has(benchrnn_tensor_id id) const { return tensor(id).rank > 0; }

  const Library& library_;
  const benchrnn_problem& problem_;
  benchrnn_type type_ = tensor(BENCHRNN_SRC_LAYER).type;
  bool is_int8_ = element_bytes(type_) == 1, is_half_ = element_bytes(type_) == 2;
  bool trains_ = problem_.purpose != BENCHRNN_INFERENCE, is_lstm_ = problem_.cell == BENCHRNN_LSTM;
};

}  // namespace

bool is_nvidia_or_amd(const Library& library) {
  const std::string& name = matmul_of(library, BENCHRNN_F32);
  return name.starts_with("cuda:") || name.starts_with("hip:");
}

void require_release(const Library& library, const benchrnn_problem& problem) {
  const int minor = library.version().minor;
  const bool overwrites = problem.overwrite_gradients != 0 && problem.purpose == BENCHRNN_GRADIENTS;
  const char* reason = first_of({
      {overwrites && minor < 1, "--flags=O needs oneDNN 3.1"},
      {problem.deterministic != 0 && minor < 4, "--attr-deterministic needs oneDNN 3.4"},
  });
  if (reason != nullptr) throw BackendError(BENCHRNN_UNSUPPORTED, reason);
}

BackendError explain_refusal(const Library& library, const benchrnn_problem& problem,
                             dnnl_status_t status) {
  const benchrnn_type type = problem.tensors[BENCHRNN_SRC_LAYER].type;
  if (element_bytes(type) == 2 && matmul_of(library, type).empty()) {
    return {BENCHRNN_UNSUPPORTED_TYPE,
            type == BENCHRNN_F16 ? "this device lacks f16" : "this device lacks bf16"};
  }
  const Limits limits(library, problem);
  const char* reason = limits.of_any_engine();
  if (reason == nullptr) reason = library.is_cpu() ? limits.of_cpu() : limits.of_gpu();
  if (reason != nullptr) return {BENCHRNN_UNSUPPORTED, reason};
  return {BENCHRNN_UNIMPLEMENTED, std::string("oneDNN answers ") + dnnl_status2str(status)};
}

}  // namespace benchrnn::onednn
