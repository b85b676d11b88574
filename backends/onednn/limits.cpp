#include "limits.hpp"

#include <oneapi/dnnl/dnnl_debug.h>

#include <array>
#include <map>

#include "memory.hpp"

namespace benchrnn::onednn {
namespace {

// Whether the engine can multiply matrices of that type at all.
bool has_type(const Library& library, benchrnn_type type) {
  static std::map<std::pair<const Library*, benchrnn_type>, bool> known;
  const auto [entry, is_new] = known.try_emplace({&library, type}, false);
  if (!is_new) return entry->second;
  const Layout square = any_layout(library, {2, type, 1, {16, 16}, {}});
  dnnl_primitive_desc_t made = nullptr;
  entry->second = DNNL(library, matmul_primitive_desc_create)(&made, library.engine(), square.get(),
                                                              square.get(), nullptr, square.get(),
                                                              nullptr) == dnnl_success;
  DNNL(library, primitive_desc_destroy)(made);
  return entry->second;
}

bool is_row_major(const benchrnn_tensor& tensor) {
  int64_t stride = 1;
  for (int axis = tensor.rank - 1; axis >= 0; stride *= tensor.dims[axis--]) {
    if (tensor.strides[axis] != stride) return false;
  }
  return true;
}

struct Limit {
  bool applies;
  const char* reason;
};

const char* find_limit(const Library& library, const benchrnn_problem& problem) {
  const auto& tensors = problem.tensors;
  const benchrnn_type type = tensors[BENCHRNN_SRC_LAYER].type;
  const bool is_int8 = element_bytes(type) == 1, is_half = element_bytes(type) == 2;
  const bool trains = problem.purpose != BENCHRNN_INFERENCE,
             is_lstm = problem.cell == BENCHRNN_LSTM;
  const bool projects = tensors[BENCHRNN_WEIGHTS_PROJECTION].rank > 0, is_gpu = !library.is_cpu();
  const bool is_plain =
      is_row_major(tensors[BENCHRNN_SRC_LAYER]) && is_row_major(tensors[BENCHRNN_DST_LAYER]) &&
      is_row_major(tensors[BENCHRNN_SRC_ITER]) && is_row_major(tensors[BENCHRNN_DST_ITER]);
  const benchrnn_tensor& weight_gradients = tensors[BENCHRNN_DIFF_WEIGHTS_LAYER];
  const bool infers_only =
      !is_gpu && DNNL(library, get_effective_cpu_isa)() == dnnl_cpu_isa_avx2_vnni_2;
  const std::initializer_list<Limit> limits{
      {is_int8 && (trains || (!is_lstm && problem.cell != BENCHRNN_GRU)),
       "int8 needs LSTM or GRU inference"},
      {type == BENCHRNN_S8 && !is_lstm, "s8 needs an LSTM"},
      {is_int8 && !is_plain, "int8 needs tnc without padding"},
      {is_int8 && tensors[BENCHRNN_WEIGHTS_LAYER].any_layout == 0,
       "int8 needs weights in any layout"},
      {weight_gradients.rank > 0 && weight_gradients.any_layout == 0,
       "backward needs weights in any layout"},
      {is_int8 && tensors[BENCHRNN_WEIGHTS_PEEPHOLE].rank > 0, "no int8 peephole"},
      {weight_gradients.rank > 0 &&
           tensors[BENCHRNN_DST_ITER].rank != tensors[BENCHRNN_DIFF_DST_ITER].rank,
       "backward needs dst_iter and its gradient together"},
      {type == BENCHRNN_F16 && trains, "no f16 training"},
      {is_half && trains && infers_only, "no bf16 training with this instruction set"},
      {is_half && projects, "no bf16 or f16 projection"},
      {is_gpu && tensors[BENCHRNN_ATTENTION].rank > 0, "no AUGRU on a GPU"},
      {is_gpu && (projects || tensors[BENCHRNN_WEIGHTS_PEEPHOLE].rank > 0),
       "no peephole or projection on a GPU"},
      {is_gpu && is_int8 && (!is_lstm || type == BENCHRNN_S8), "int8 on a GPU needs a u8 LSTM"},
      {is_gpu && tensors[BENCHRNN_BIAS].type == BENCHRNN_BF16,
       "no bf16 bias or cell state on a GPU"},
      {is_gpu && problem.overwrite_gradients != 0, "no --flags=O on a GPU"},
  };
  for (const Limit& limit : limits) {
    if (limit.applies) return limit.reason;
  }
  return nullptr;
}

}  // namespace

BackendError explain_refusal(const Library& library, const benchrnn_problem& problem,
                             dnnl_status_t status) {
  const benchrnn_type type = problem.tensors[BENCHRNN_SRC_LAYER].type;
  if (element_bytes(type) == 2 && !has_type(library, type)) {
    return {BENCHRNN_UNSUPPORTED_TYPE,
            type == BENCHRNN_F16 ? "this device lacks f16" : "this device lacks bf16"};
  }
  if (const char* reason = find_limit(library, problem)) return {BENCHRNN_UNSUPPORTED, reason};
  return {BENCHRNN_UNIMPLEMENTED, std::string("oneDNN answers ") + dnnl_status2str(status)};
}

}  // namespace benchrnn::onednn
