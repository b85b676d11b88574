// A backend that wraps BENCHRNN_MUTANT_OF, and misbehaves as BENCHRNN_FAULT says: see faults.cpp.
//
//   BENCHRNN_FAULT_RATE    the share of problems that it affects, drawn from BENCHRNN_FAULT_SEED
//   BENCHRNN_FAULT_IF      which ones, as in "cell=1,t>2 mb>4": a comma is and, a space is or
//   BENCHRNN_FAULT_COPIES  1: it works on copies of the tensors, as a GPU's backend does
//   BENCHRNN_FAULT_NAME    the name of its implementation
#include <algorithm>
#include <map>
#include <sstream>
#include <stdexcept>
#include <string>

#include "draw.hpp"
#include "subject.hpp"

namespace test_backend {
namespace {

const Fault& find_fault(std::string_view name) {
  const auto found = std::ranges::find(all_faults(), name, &Fault::name);
  if (found != all_faults().end()) return *found;
  std::string message = "BENCHRNN_FAULT must be one of: mixed";
  for (const Fault& fault : all_faults()) message.append(" ").append(fault.name);
  throw std::runtime_error(message);
}

bool is_affected(const benchrnn_problem& problem) {
  const std::map<std::string, int64_t> values{
      {"cell", problem.cell}, {"t", problem.steps}, {"mb", problem.batch}};
  std::istringstream lists(text_setting("BENCHRNN_FAULT_IF"));
  for (std::string list; lists >> list;) {
    bool holds = true;
    std::istringstream terms(list);
    for (std::string term; holds && std::getline(terms, term, ',');) {
      const size_t at = term.find_first_of("=>");
      const int64_t value = values.at(term.substr(0, at)), bound = std::stoll(term.substr(at + 1));
      holds = term[at] == '=' ? value == bound : value > bound;
    }
    if (holds) return true;
  }
  return lists.view().empty();
}

const Fault& draw_fault(const benchrnn_problem& problem) {
  Draw draw(text_setting("BENCHRNN_FAULT_SEED"), problem);
  const std::string name = text_setting("BENCHRNN_FAULT");
  const Fault& fault = name == "mixed" ? all_faults()[draw.below(kMixedFaults)] : find_fault(name);
  const bool applies =
      draw.chance(number_setting("BENCHRNN_FAULT_RATE", 1)) && is_affected(problem);
  return applies ? fault : find_fault("none");
}

class Faulty {
 public:
  static std::string describe(const benchrnn_device& device) {
    draw_fault({});  // refuses bad settings before any case runs
    return WrappedBackend::describe(device);
  }

  Faulty(benchrnn_problem& problem, const benchrnn_host& host, benchrnn_plan& plan)
      : fault_(draw_fault(problem)), subject_{problem, {problem, host, plan}} {
    const std::string name = text_setting("BENCHRNN_FAULT_NAME");
    if (!name.empty()) benchrnn::name_implementation(plan, name);
  }

  void prepare() { subject_.wrapped.prepare(); }

  void load(void* const* data) {
    std::copy_n(data, BENCHRNN_TENSOR_COUNT, subject_.data.begin());
    for (int id = 0; id < BENCHRNN_TENSOR_COUNT && works_on_copies_; ++id) {
      originals_[id] = subject_.bytes(id);
      copies_[id].assign(originals_[id].begin(), originals_[id].end());
      subject_.data[id] = copies_[id].data();
    }
    subject_.runs = 0;
    subject_.pending.clear();
    fault_.load(subject_);
    ++subject_.loads;
  }

  void run(benchrnn_pass pass, double& seconds) {
    fault_.run(subject_, pass, seconds);
    ++subject_.runs;
  }

  void store() {
    fault_.store(subject_);
    for (int id = 0; id < BENCHRNN_TENSOR_COUNT; ++id)
      std::ranges::copy(copies_[id], originals_[id].begin());
  }

 private:
  const Fault& fault_;
  Subject subject_;
  bool works_on_copies_ = number_setting("BENCHRNN_FAULT_COPIES", 0) != 0;
  std::array<std::span<std::byte>, BENCHRNN_TENSOR_COUNT> originals_;
  std::array<std::vector<std::byte>, BENCHRNN_TENSOR_COUNT> copies_;
};

}  // namespace
}  // namespace test_backend

const benchrnn_backend* benchrnn_backend_entry() {
  return benchrnn::module<test_backend::Faulty>("faulty");
}
