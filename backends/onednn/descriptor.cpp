#include "descriptor.hpp"

#include <tuple>

#include "limits.hpp"

namespace benchrnn::onednn {
namespace {

// Exported with C++ linkage, and declared in no header.
using SetLinearScales = dnnl_status_t (*)(dnnl_primitive_attr_t, bool, dnnl_dim_t, const float*,
                                          float);
constexpr const char* kSetLinearScales =
    "_Z35dnnl_primitive_attr_set_rnn_tparamsP19dnnl_primitive_attrblPKff";

using SetSwitch = dnnl_status_t (*)(dnnl_primitive_attr_t, int);

constexpr int kPerGateAndChannel = 1 << 3 | 1 << 4, kPerProjectedChannel = 1 << 3;

Attributes pass_attributes(const Library& library, const benchrnn_problem& problem,
                           bool is_serving) {
  constexpr std::array kMath{dnnl_fpmath_mode_strict, dnnl_fpmath_mode_tf32, dnnl_fpmath_mode_f16,
                             dnnl_fpmath_mode_bf16, dnnl_fpmath_mode_any};
  Attributes attributes = quantization_attributes(library, problem);
  DNNL_CALL(library, primitive_attr_set_fpmath_mode, attributes.get(), kMath[problem.math]);
  // The library gives live primitives one scratchpad, of the largest's size. Backward could overrun
  // its own part of that unseen, so the forward pass before it gets its own.
  if (problem.user_scratchpad != 0 || is_serving) {
    DNNL_CALL(library, primitive_attr_set_scratchpad_mode, attributes.get(),
              dnnl_scratchpad_mode_user);
  }
  if (problem.deterministic != 0) {
    // Headers before 3.4 do not declare it.
    constexpr const char* kName = "dnnl_primitive_attr_set_deterministic";
    require(library.function<SetSwitch>(kName)(attributes.get(), 1), kName);
  }
  if (problem.linear != 0) {
    const dnnl_dim_t gates = problem.tensors[BENCHRNN_WEIGHTS_LAYER].dims[3];
    require(
        library.function<SetLinearScales>(kSetLinearScales)(
            attributes.get(), true, gates, problem.linear_gate_scales, problem.linear_cell_scale),
        "dnnl_primitive_attr_set_rnn_tparams");
  }
  return attributes;
}

dnnl_status_t create(const Library& library, const benchrnn_problem& problem,
                     const Layouts& layouts, const Descriptor& forward,
                     dnnl_primitive_desc_t* made) {
  constexpr std::array kDirections{dnnl_unidirectional_left2right, dnnl_unidirectional_right2left,
                                   dnnl_bidirectional_concat, dnnl_bidirectional_sum};
  constexpr std::array kActivations{dnnl_eltwise_relu, dnnl_eltwise_tanh, dnnl_eltwise_logistic};
  const bool is_serving = problem.purpose == BENCHRNN_GRADIENTS && !forward;
  const Attributes attributes = pass_attributes(library, problem, is_serving);
  const dnnl_prop_kind_t forward_kind =
      problem.purpose == BENCHRNN_INFERENCE ? dnnl_forward_inference : dnnl_forward_training;
  // As through oneDNN's C++ interface, a forward pass that serves a backward one gets no flag.
  const unsigned flags =
      problem.overwrite_gradients != 0 && !is_serving ? dnnl_rnn_flags_diff_weights_overwrite : 0;

  // Each cell's two functions differ from the others' only in their tensors, and in what stands
  // before the direction and after the flags.
  const auto call = [&](auto create_forward, auto create_backward, auto tensors, auto before,
                        auto after) {
    const auto listed = [&](int offset) {
      return std::apply([&](auto... id) { return std::tuple(layouts[id + offset].get()...); },
                        tensors);
    };
    const auto head = [&](dnnl_prop_kind_t kind) {
      return std::tuple_cat(std::tuple(made, library.engine(), kind), before,
                            std::tuple(kDirections[problem.direction]), listed(0));
    };
    const auto tail = std::tuple_cat(std::tuple(flags), after);
    if (!forward) {
      return std::apply(create_forward,
                        std::tuple_cat(head(forward_kind), tail, std::tuple(attributes.get())));
    }
    return std::apply(create_backward,
                      std::tuple_cat(head(dnnl_backward), listed(BENCHRNN_DIFF_SRC_LAYER), tail,
                                     std::tuple(forward.get(), attributes.get())));
  };
  constexpr int x = BENCHRNN_SRC_LAYER, h = BENCHRNN_SRC_ITER, w = BENCHRNN_WEIGHTS_LAYER;
  constexpr int u = BENCHRNN_WEIGHTS_ITER, b = BENCHRNN_BIAS, y = BENCHRNN_DST_LAYER;
  constexpr int last_h = BENCHRNN_DST_ITER;
  const std::tuple plain(x, h, w, u, b, y, last_h);
  const std::tuple attentive(x, h, BENCHRNN_ATTENTION, w, u, b, y, last_h);
  const std::tuple lstm(x, h, BENCHRNN_SRC_ITER_C, w, u, BENCHRNN_WEIGHTS_PEEPHOLE,
                        BENCHRNN_WEIGHTS_PROJECTION, b, y, last_h, BENCHRNN_DST_ITER_C);
  const std::tuple<> none;
#define CREATORS(cell)                                 \
  DNNL(library, cell##_forward_primitive_desc_create), \
      DNNL(library, cell##_backward_primitive_desc_create)
  switch (problem.cell) {
    case BENCHRNN_LSTM: return call(CREATORS(lstm), lstm, none, none);
    case BENCHRNN_GRU: return call(CREATORS(gru), plain, none, none);
    case BENCHRNN_LBR_GRU: return call(CREATORS(lbr_gru), plain, none, none);
    case BENCHRNN_AUGRU: return call(CREATORS(augru), attentive, none, none);
    case BENCHRNN_LBR_AUGRU: return call(CREATORS(lbr_augru), attentive, none, none);
    default:
      return call(CREATORS(vanilla_rnn), plain, std::tuple(kActivations[problem.activation]),
                  std::tuple(problem.relu_slope, 0.0F));
  }
#undef CREATORS
}

}  // namespace

Attributes quantization_attributes(const Library& library, const benchrnn_problem& problem) {
  dnnl_primitive_attr_t made = nullptr;
  DNNL_CALL(library, primitive_attr_create, &made);
  Attributes attributes(made, DNNL(library, primitive_attr_destroy));
  const benchrnn_quantization& scales = problem.quantization;
  if (scales.weight_scale_count > 0) {
    DNNL_CALL(library, primitive_attr_set_rnn_data_qparams, made, scales.data_scale,
              scales.data_shift);
    DNNL_CALL(library, primitive_attr_set_rnn_weights_qparams, made, scales.weight_scale_count,
              scales.weight_scale_count > 1 ? kPerGateAndChannel : 0, scales.weight_scales);
  }
  if (scales.projection_scale_count > 0) {
    DNNL_CALL(library, primitive_attr_set_rnn_weights_projection_qparams, made,
              scales.projection_scale_count,
              scales.projection_scale_count > 1 ? kPerProjectedChannel : 0,
              scales.projection_scales);
  }
  return attributes;
}

Descriptor describe_pass(const Library& library, const benchrnn_problem& problem,
                         const benchrnn_host& host, const Layouts& layouts,
                         const Descriptor& forward) {
  dnnl_primitive_desc_t made = nullptr;
  const dnnl_status_t status = create(library, problem, layouts, forward, &made);
  if (status != dnnl_success) throw explain_refusal(library, problem, status);
  Descriptor descriptor(made, DNNL(library, primitive_desc_destroy));
  // In backward, the forward pass only serves the one that is being tested.
  const bool is_tested = forward || problem.purpose != BENCHRNN_GRADIENTS;
  while (is_tested &&
         host.select(host.context, implementation_of(library, descriptor).c_str()) == 0) {
    if (DNNL(library, primitive_desc_next_impl)(made) != dnnl_success) {
      throw BackendError(BENCHRNN_NOT_SELECTED, "");
    }
  }
  return descriptor;
}

std::string implementation_of(const Library& library, const Descriptor& descriptor) {
  const char* name = nullptr;
  DNNL_CALL(library, primitive_desc_query, descriptor.get(), dnnl_query_impl_info_str, 0,
            static_cast<void*>(&name));
  return name;
}

}  // namespace benchrnn::onednn
