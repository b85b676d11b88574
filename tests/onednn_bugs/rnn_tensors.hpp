// What the programs in this folder share. Each prints its evidence, and exits with 1 if the bug is
// present and 0 if it is not.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <exception>
#include <span>
#include <unordered_map>

#include "dnnl.hpp"

using dnnl::memory;
using Tag = memory::format_tag;
using Type = memory::data_type;
using Tensors = std::unordered_map<int, memory>;  // by DNNL_ARG_*

constexpr auto left_to_right = dnnl::rnn_direction::unidirectional_left2right;

inline const dnnl::engine& cpu() {
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  return engine;
}

inline memory::desc f32(const memory::dims& dims, Tag tag) { return {dims, Type::f32, tag}; }

template <class Element = float>
std::span<Element> elements(const memory& tensor) {
  return {static_cast<Element*>(tensor.get_data_handle()),
          tensor.get_desc().get_size() / sizeof(Element)};
}

template <class Element = float>
memory filled(const memory::desc& layout, Element value = 0) {
  memory tensor(layout, cpu());
  std::ranges::fill(elements<Element>(tensor), value);
  return tensor;
}

// Values within ±0.5 that differ from element to element, and with `phase`.
inline memory varied(const memory::desc& layout, float phase) {
  memory tensor(layout, cpu());
  for (float& value : elements(tensor)) value = std::sin(phase += 1.7F) / 2;
  return tensor;
}

inline memory reordered(memory tensor, const memory::desc& layout,
                        const dnnl::primitive_attr& attributes = {}) {
  dnnl::stream stream(cpu());
  memory copy(layout, cpu());
  dnnl::reorder(tensor, copy, attributes).execute(stream, tensor, copy);
  stream.wait();
  return copy;
}

// Gives the primitive each tensor in the layout and type that it asks for, and a workspace if it
// needs one. Of the outputs so converted, dst_layer comes back.
inline void execute(const dnnl::primitive_desc& description, Tensors& tensors,
                    const dnnl::primitive_attr& quantization = {}) {
  const memory::desc workspace = description.workspace_desc();
  if (!workspace.is_zero()) tensors.try_emplace(DNNL_ARG_WORKSPACE, workspace, cpu());
  Tensors arguments = tensors;
  for (auto& [argument, tensor] : arguments) {
    const memory::desc layout = description.query_md(dnnl::query::exec_arg_md, argument);
    if (!layout.is_zero() && layout != tensor.get_desc())
      tensor = reordered(tensor, layout, quantization);
  }
  dnnl::stream stream(cpu());
  dnnl::primitive(description).execute(stream, arguments);
  stream.wait();
  memory& output = tensors.at(DNNL_ARG_DST_LAYER);
  if (output != arguments.at(DNNL_ARG_DST_LAYER))
    output = reordered(arguments.at(DNNL_ARG_DST_LAYER), output.get_desc());
}

inline float largest_difference(const memory& one, const memory& other) {
  float largest = 0;
  for (size_t index = 0; index < elements(one).size(); ++index) {
    const float difference = std::fabs(elements(one)[index] - elements(other)[index]);
    if (std::isnan(difference)) return difference;
    largest = std::max(largest, difference);
  }
  return largest;
}

inline bool differs(float difference) {
  return std::isnan(difference) || std::fabs(difference) > 1e-3F;
}

// The exit status is 2 if the library refuses the problem.
inline int report(bool (*bug_is_present)()) {
  const dnnl::version_t& version = *dnnl::version();
  std::printf("oneDNN %d.%d.%d\n", version.major, version.minor, version.patch);
  try {
    const bool present = bug_is_present();
    std::puts(present ? "The bug is present." : "The bug is absent.");
    return present ? 1 : 0;
  } catch (const std::exception& error) {
    std::printf("Cannot tell: %s\n", error.what());
    return 2;
  }
}
