#include "driver/options/case_options.hpp"

#include <algorithm>
#include <cfloat>

#include "driver/options/case_fields.hpp"
#include "driver/options/descriptor.hpp"

namespace benchrnn {
namespace {

template <class Value>
auto in_problem(Value ref::Problem::* member) {
  return [=](auto& c) -> auto& { return c.problem.*member; };
}

std::vector<CaseOption> make_table() {
  using F = Fields<Case>;
  using P = ref::Problem;
  using enum Scope;
  using enum Shown;
  namespace special = case_fields;
  const Names scalings{"common", "per_oc"};
  return {
      {"mode", run, before_driver, 0,
       F::choice(&Case::mode, {"C", "P", "F", "CP", "B", "R", "I", "L"}),
       "C checks, P times, F times for 10 ms, CP checks then times, B repeats bit for bit, R only "
       "runs, I only creates, L lists"},
      {"mode-modifier", run, before_driver, 0, special::mode_modifier(), ""},
      {"max-ms-per-prb", run, before_driver, 0, special::time_limit(),
       "stop timing by then even if the estimate has not settled (10 to 60000)"},
      {"fix-times-per-prb", run, before_driver, 0, F::integer(&Case::fixed_runs, 0, INT32_MAX),
       "time exactly N runs"},
      {"execution-mode", run, before_driver, 0, F::choice(&Case::execution, {"direct", "graph"}),
       "graph: capture each pass as a CUDA graph, and check and time its launch"},
      {"canonical", run, changed, 0, F::boolean(&Case::canonical), "print default values too"},
      {"engine", run, changed, 0, special::engine(), "the device"},
      {"fast-ref", run, changed, 0, F::boolean(&Case::fast_reference), ""},
      {"mem-check", run, changed, 0, F::boolean(&Case::checks_memory),
       "skip a problem that does not fit in memory"},
      {"allow-enum-tags-only", run, changed, 0, F::boolean(&Case::enum_tags_only), ""},
      {"cpu-isa-hints", run, changed, 0,
       F::choice(&Case::isa_hints, {"none", "no_hints", "prefer_ymm"}),
       "oneDNN's hints on which instructions to prefer"},
      {"attr-same-pd-check", run, changed, 0, special::fixed("false", "only false is offered"), ""},
      {"memory-kind", run, never, 0, special::fixed("usm", "only usm is offered"), ""},
      {"stream-kind", run, never, 0, special::fixed("def", "only def is offered"), ""},
      {"num-streams", run, never, 0, special::fixed("1", "only 1 is offered"), ""},
      {"check-ref-impl", run, changed, 0, F::boolean(&Case::refuses_reference_implementation),
       "fail a case whose implementation has 'ref' in its name"},
      {"cold-cache", run, changed, 0, special::cold_cache(),
       "evict the weights, or every tensor, before each timed run"},
      {"buffer-prefix", run, changed, 0,
       special::fixed("", "use --data=DIR, which reads .npy files named after the tensors"), ""},
      {"backend", run, only_changed, 30,
       F::text("onednn|cudnn|native|onnxruntime|openvino|recorded|PATH", &Case::backend),
       "PATH is a backend module, another libdnnl, libonnxruntime or libopenvino_c, or "
       "FILE.py:NAME"},
      {"seed", run, only_changed, 29, F::convert("N", &Case::seed, read_unsigned),
       "the seed of the data, of ragged lengths and of --random"},
      {"fill", run, only_changed, 28, F::choice(&Case::fill, {"factored", "random", "saturated"}),
       "random: unstructured weights; saturated: biases that pin a quarter of the gates"},
      {"activation-error", run, only_changed, 0,
       F::real("ROUNDOFFS", &Case::activation_error, 0, 1 << 20),
       "the absolute error allowed in tanh and logistic, in units of 2^-24; they get up to 12 more "
       "where they saturate"},
      {"data", run, only_changed, 0, F::text("DIR", &Case::data_directory),
       "read this folder's or .npz archive's arrays, named after the tensors, and generate the "
       "rest"},
      {"rerun", run, only_changed, 0, F::choice(&Case::rerun, {"small", "always", "never"}),
       "which cases also run on decoy inputs, and again in a second set of buffers"},
      {"pick-impl", run, only_changed, 0,
       F::choice(&Case::pick, {"first", "fastest", "all", "auto"}),
       "which implementation to take: all runs each one and fails if any does; auto means all on "
       "OpenVINO, and otherwise first"},

      {"prop", problem, changed, 1,
       F::choice(in_problem(&P::purpose), {"FWD_I", "FWD_D", "BWD_DW"}),
       "inference, forward for training, or forward and backward"},
      {"cfg", problem, changed, 2, special::config(), "data types"},
      {"tag", problem, always, 3, special::tags(),
       "layouts: any, abx, tnc, ntc; for WEI any, abx, ldigo, ldgoi"},
      {"alg", problem, changed, 4, special::cell(), "the cell"},
      {"direction", problem, changed, 9,
       F::choice(in_problem(&P::direction), {"left2right", "right2left", "concat", "sum"}),
       "the order of the steps"},
      {"activation", problem, changed, 10,
       F::choice(in_problem(&P::activation), {"RELU", "TANH", "LOGISTIC", "UNDEF"}),
       "the activation of VANILLA_RNN"},
      {"skip-nonlinear", problem, changed, 11, F::boolean(in_problem(&P::linear)),
       "replace each activation by a scale"},
      {"flags", problem, changed, 13, special::flags(), "O overwrites the weights' gradients"},
      {"with-peephole", problem, changed, 5, F::boolean(in_problem(&P::peephole)),
       "give an LSTM peepholes"},
      {"with-projection", problem, changed, 6, F::boolean(in_problem(&P::projection)),
       "give an LSTM a projection"},
      {"scaling", problem, changed, 7, F::choice(&Case::per_channel_scales, scalings),
       "one scale for the int8 weights, or one for each output channel"},
      {"scaling-proj", problem, changed, 8,
       F::choice(&Case::per_channel_projection_scales, scalings),
       "the same, for the projection's weights"},
      {"trivial-strides", problem, changed, 12, F::boolean(&Case::trivial_strides),
       "false pads the source, destination and states"},
      {"pad", problem, only_changed, 22, special::padding(), "pad the strides of just these"},
      {"diff-tag", problem, only_changed, 23, special::gradient_tags(),
       "layouts of diff_src_layer and diff_dst_layer, if not those of --tag"},
      {"omit", problem, only_changed, 24, special::omissions(),
       "leave out the bias, or these states with their cell states and gradients"},
      {"stack", problem, only_changed, 31, F::choice(in_problem(&P::stack), {"apart", "joined"}),
       "joined: each upper layer reads both directions of the one below, as in PyTorch"},
      {"clip", problem, only_changed, 32, F::real("X", in_problem(&P::clip), 0, FLT_MAX),
       "bound each gate's sum by -X and X, as ONNX does; 0 for none"},
      {"activations", problem, only_changed, 33, special::functions(),
       "ONNX's functions for the gates, the candidate and the cell state, such as "
       "hard_sigmoid:0.2:0.5+tanh+tanh"},
      {"alpha", problem, only_changed, 25, F::real("X", in_problem(&P::relu_slope), -16, 16),
       "ReLU's slope below zero"},
      {"lengths", problem, only_changed, 26, F::choice(&Case::is_ragged, {"equal", "ragged"}),
       "ragged gives the batch's rows different numbers of steps"},
      {"loss-scale", problem, only_changed, 34, F::real("X", &Case::loss_scale, 1e-9, 1e9),
       "multiply the outputs' generated gradients by X, as mixed-precision training does"},
      {"onnx-node", problem, only_changed, 0, special::onnx_node(),
       "take the weights of this model's Nth recurrent node; --from-onnx sets it"},
      {"attr-scratchpad", problem, only_changed, 17,
       F::choice(&Case::user_scratchpad, {"library", "user"}), "who owns the scratch memory"},
      {"attr-fpmath", problem, only_changed, 18, special::math(),
       "what f32 operands may be rounded to"},
      {"attr-acc-mode", problem, only_changed, 0,
       special::fixed("strict", "only strict is offered"), ""},
      {"attr-deterministic", problem, only_changed, 19, special::deterministic(),
       "ask for results that repeat bit for bit"},
      {"ctx-init", problem, changed, 20, special::thread_context(&Case::create_context),
       "threads while creating"},
      {"ctx-exe", problem, changed, 21, special::thread_context(&Case::run_context),
       "threads while running"},
      {"impl", problem, only_changed, 0, F::text("NAME,...", &Case::wanted),
       "take an implementation whose name holds one of these"},
      {"skip-impl", problem, only_changed, 0, F::text("NAME,...", &Case::unwanted),
       "take none whose name holds one of these"},
      {"global-impl", run, only_changed, 0, F::text("NAME,...", &Case::globally_wanted),
       "as --impl, which it overrides, but outlasts --reset"},
      {"global-skip-impl", run, only_changed, 0, F::text("NAME,...", &Case::globally_unwanted),
       "as --skip-impl, which it overrides, but outlasts --reset"},

      {"l", problem, never, 14, F::integer(&Case::layers_override, 0, kLargestDimension),
       "override the problem's layers"},
      {"t", problem, never, 15, F::integer(&Case::steps_override, 0, kLargestDimension),
       "override the problem's steps"},
      {"mb", problem, never, 16, F::integer(&Case::batch_override, 0, kLargestDimension),
       "override the problem's batch rows"},
      {"match", run, never, 0, special::match(), "take only the cases whose repro line matches"},
      {"start", run, never, 0, F::integer(&Case::start, 0, INT64_MAX),
       "skip the cases before this one"},
      {"repeats-per-prb", run, never, 0, F::integer(&Case::repeats, 1, INT32_MAX),
       "run each case N times"},
      {"dump", run, never, 0, F::text("DIR", &Case::dump_directory),
       "write one case's inputs, expected and actual outputs and their bounds there, as .npy"},
      {"perf-template", run, never, 0, F::text("def|csv|TEMPLATE", &Case::perf_template),
       "the line printed for a time"},
      {"verbose", run, never, 0, F::integer(&Case::verbosity, 0, 99),
       "also -vN; 1 adds each case's implementation and error, and benchdnn's run: line"},
  };
}

}  // namespace

const std::vector<CaseOption>& case_options() {
  static const std::vector<CaseOption> table = make_table();
  return table;
}

const CaseOption* find_case_option(std::string_view name) {
  const auto found = std::ranges::find(case_options(), name, &CaseOption::name);
  return found == case_options().end() ? nullptr : &*found;
}

std::string option_value(const Case& c, std::string_view name) {
  return find_case_option(name)->field.write(c);
}

}  // namespace benchrnn
