#include "driver/timing/output_probes.hpp"

#include <algorithm>
#include <cstring>

#include "ref/random.hpp"

namespace benchrnn {
namespace {

constexpr int64_t kProbesPerOutput = 8;

}  // namespace

uint32_t OutputProbes::Output::read(const Probe& probe) const {
  uint32_t bits = 0;
  std::memcpy(&bits, probe.address, element_bytes);
  return bits;
}

OutputProbes::OutputProbes(const Case& c, const Operands& operands, bool is_exact)
    : is_exact_(is_exact) {
  for (const ref::Tensor tensor : ref::kTensors) {
    const ref::View& view = operands.views()[tensor];
    if (!view || !is_output(tensor) || is_gradient(tensor) != c.problem.is_backward()) continue;
    Output& output =
        outputs_.emplace_back(tensor, format_of(view.type).bytes, is_added_to(c, tensor));
    for (int64_t at = 0; at < kProbesPerOutput; ++at) {
      const int64_t line = at * (view.lines() - 1) / (kProbesPerOutput - 1);
      const auto channel = static_cast<int64_t>(ref::scramble(at) % view.width());
      Probe& probe = output.probes.emplace_back(view.address(view.index_of(line, channel)));
      probe.before = output.read(probe);
    }
  }
}

void OutputProbes::learn() {
  for (Output& output : outputs_) {
    for (Probe& probe : output.probes) probe.after = output.read(probe);
    std::erase_if(output.probes, [](const Probe& probe) { return probe.after == probe.before; });
  }
  std::erase_if(outputs_, [](const Output& output) { return output.probes.empty(); });
}

void OutputProbes::reset() const {
  for (const Output& output : outputs_) {
    for (const Probe& probe : output.probes)
      std::memcpy(probe.address, &probe.before, output.element_bytes);
  }
}

std::string OutputProbes::violation() const {
  for (const Output& output : outputs_) {
    const auto is_unwritten = [&](const Probe& it) { return output.read(it) == it.before; };
    const auto is_as_at_first = [&](const Probe& it) { return output.read(it) == it.after; };
    if (std::ranges::all_of(output.probes, is_unwritten))
      return "a timed run did not write " + name_of(output.tensor);
    if (is_exact_ && !output.is_added_to && !std::ranges::all_of(output.probes, is_as_at_first))
      return "a timed run gave another " + name_of(output.tensor) + " than the first";
  }
  return {};
}

std::vector<ref::Tensor> OutputProbes::replaced_outputs() const {
  std::vector<ref::Tensor> tensors;
  for (const Output& output : outputs_) {
    if (!output.is_added_to) tensors.push_back(output.tensor);
  }
  return tensors;
}

}  // namespace benchrnn
