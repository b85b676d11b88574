#include "driver/onnx/attributes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "ref/cells/cell.hpp"

namespace benchrnn::onnx {
namespace {

using ref::CellKind;
using ref::FunctionKind;

// As --activations and --alpha take them.
constexpr float kLargestParameter = 1e6, kSteepestRelu = 16;

CellKind cell_of(const Operation& node) {
  if (node.type == "LSTM")
    return node.integer("input_forget", 0) != 0 ? CellKind::coupled_lstm : CellKind::lstm;
  if (node.type == "GRU")
    return node.integer("linear_before_reset", 0) != 0 ? CellKind::lbr_gru : CellKind::gru;
  return CellKind::rnn;
}

ref::Direction direction_of(const Operation& node) {
  const auto attribute = node.attribute("direction");
  const std::string_view text = attribute ? attribute->text(AttributeProto::kS) : "forward";
  if (text == "forward") return ref::Direction::left_to_right;
  if (text == "reverse") return ref::Direction::right_to_left;
  if (text == "bidirectional") return ref::Direction::concat;
  refuse_damaged(fmt::format("its direction is {:?}", text.substr(0, 40)));
}

float clip_of(const Operation& node) {
  const std::vector<float> clip =
      node.attribute("clip").value_or(Message()).reals<float>(AttributeProto::kF);
  if (clip.empty() || clip.back() == HUGE_VALF) return 0;
  if (!(clip.back() > 0))
    throw Unsupported{
        fmt::format("its clip is {}, to which the specification gives no meaning", clip.back())};
  return clip.back();
}

// activation_alpha or activation_beta: each function that takes one takes the next.
class Parameters {
 public:
  Parameters(const Operation& node, std::string_view name)
      : name_(name), values_(node.reals(name)) {}

  float next(size_t function, float usual) {
    if (taken_ == values_.size() && has_defaults(function)) return usual;
    if (taken_ == values_.size())
      throw Unsupported{
          fmt::format("{} has no {}, and no default", kFunctionNames[function], name_)};
    const float value = values_[taken_++];
    if (!(std::abs(value) <= kLargestParameter))
      throw Unsupported{fmt::format("its {} holds {}", name_, value)};
    return value;
  }

 private:
  std::string_view name_;
  std::vector<float> values_;
  size_t taken_ = 0;
};

// Runtimes take the names in any letter case. An unknown name gives kFunctionNames.size().
size_t kind_of(std::string_view name) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  const auto is_it = [&](std::string_view known) {
    return std::ranges::equal(known, name, {}, lower, lower);
  };
  return std::ranges::find_if(kFunctionNames, is_it) - kFunctionNames.begin();
}

std::vector<ref::Function> functions_of(const Operation& node, size_t count) {
  std::vector<std::string_view> names =
      node.attribute("activations").value_or(Message()).texts(AttributeProto::kStrings);
  // The specification's default for an RNN has two names, whatever the direction.
  if (node.type == "RNN" && names.size() == 2) names.resize(count);
  if (!names.empty() && names.size() != count)
    refuse_damaged(fmt::format("it has {} activations, and needs {}", names.size(), count));
  Parameters alphas(node, "activation_alpha"), betas(node, "activation_beta");
  std::vector<ref::Function> functions;
  for (const std::string_view name : names) {
    const size_t kind = kind_of(name);
    if (kind == kFunctionNames.size())
      throw Unsupported{fmt::format("ONNX has no activation {:?}", name.substr(0, 40))};
    const ref::FunctionFacts& facts = ref::all_functions()[kind];
    functions.push_back({FunctionKind(kind),
                         facts.parameters > 0 ? alphas.next(kind, facts.alpha) : 0,
                         facts.parameters > 1 ? betas.next(kind, facts.beta) : 0});
  }
  return functions;
}

// Returns false for a function that --activation and --alpha cannot express.
bool set_rnn_activation(ref::Problem& problem, const ref::Function& function) {
  if (function.kind == FunctionKind::sigmoid) {
    problem.activation = ref::Activation::logistic;
  } else if (function.kind == FunctionKind::relu || (function.kind == FunctionKind::leaky_relu &&
                                                     std::abs(function.alpha) <= kSteepestRelu)) {
    problem.activation = ref::Activation::relu;
    problem.relu_slope = function.alpha;
  } else {
    return function.kind == FunctionKind::tanh;
  }
  return true;
}

// The list is kept only where the cell's own functions will not do, since few backends take one.
void set_functions(ref::Problem& problem, std::vector<ref::Function> functions) {
  const int roles = ref::cell_of(problem.cell).roles;
  if (std::ssize(functions) > roles &&
      std::equal(functions.begin() + roles, functions.end(), functions.begin()))
    functions.resize(roles);
  if (problem.cell == CellKind::rnn) {
    problem.activation = ref::Activation::tanh;
    if (functions.size() == 1 && set_rnn_activation(problem, functions[0])) return;
  }
  bool are_usual = true;
  for (int at = 0; at < std::ssize(functions); ++at)
    are_usual = are_usual && functions[at] == problem.function(0, at % roles);
  if (!are_usual) problem.functions = std::move(functions);
}

}  // namespace

void read_attributes(const Operation& node, ref::Problem& problem) {
  problem.cell = cell_of(node);
  problem.direction = direction_of(node);
  problem.clip = clip_of(node);
  set_functions(problem,
                functions_of(node, problem.directions() * ref::cell_of(problem.cell).roles));
}

}  // namespace benchrnn::onnx
