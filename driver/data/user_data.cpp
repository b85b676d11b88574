#include "driver/data/user_data.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "driver/arrays/data_set.hpp"
#include "driver/arrays/npy.hpp"
#include "driver/data/dump.hpp"
#include "driver/data/lines.hpp"
#include "driver/data/model_data.hpp"
#include "driver/data/recorded.hpp"
#include "driver/model/usage_error.hpp"
#include "driver/onnx/model.hpp"
#include "ref/simd/convert.hpp"

namespace benchrnn {
namespace {

using ref::Tensor;

std::vector<float> read_scales(const Case& c, const ArrayFile& file, const Scales& scales) {
  const NpyReader reader(file);
  const int64_t count = reader.header().elements();
  if (count != 1 && count != scales.channels) {
    file.refuse(fmt::format("it has {} values; expected one{}", count,
                            scales.channels == 1 ? "" : fmt::format(" or {}", scales.channels)));
  }
  const ref::Format& levels = format_of(c.config->src_layer);
  const double lowest = scales.name == kDataShift ? levels.lowest : 1e-20;
  const double highest = scales.name == kDataShift ? levels.highest : 1e20;
  const std::vector<double> values = reader.read_all();
  for (const double value : values) {
    if (!(value >= lowest && value <= highest))
      file.refuse(fmt::format("it holds {}; expected {:g} to {:g}", value, lowest, highest));
  }
  return {values.begin(), values.end()};
}

std::vector<int32_t> read_lengths(const Case& c, const ArrayFile& file) {
  if (!c.is_ragged) file.refuse("this problem's rows have all their steps; add --lengths=ragged");
  const NpyReader reader(file);
  if (reader.header().sizes != std::vector{c.problem.batch}) {
    file.refuse(fmt::format("its shape is ({}); expected ({}), one length for each row",
                            fmt::join(reader.header().sizes, ", "), c.problem.batch));
  }
  const std::vector<double> values = reader.read_all();
  for (const double value : values) {
    if (!(value >= 1 && value <= static_cast<double>(c.problem.steps)) ||
        value != std::floor(value))
      file.refuse(fmt::format("it holds {}; expected 1 to {} steps", value, c.problem.steps));
  }
  return {values.begin(), values.end()};
}

std::vector<std::string> check_data(const Case& c) {
  const DataSet data(c.data_directory);
  std::vector<std::string> used;
  for (const Tensor tensor : ref::kTensors) {
    const ref::View view = ref::View::dense(tensor, c.problem, c.config->type_of(tensor));
    const ArrayFile* file = data.find(name_of(tensor));
    if (file == nullptr) continue;
    if (!view && ref::role_of(tensor) == ref::Role::parameter) {
      if (tensor == Tensor::bias) file->refuse("--omit=bias leaves this problem no bias");
      file->refuse(fmt::format("this problem has no such weights; add --with-{}=true",
                               tensor == Tensor::weights_peephole ? "peephole" : "projection"));
    }
    if (!view) continue;
    check_shape(*file, tensor, view);
    used.push_back(file->name());
  }
  ref::Problem problem = c.problem;
  if (c.config->is_int8()) problem.quantization.emplace();
  for (const Scales& scales : scales_of(problem)) {
    const ArrayFile* file = data.find(scales.name);
    if (file == nullptr) continue;
    read_scales(c, *file, scales);
    used.push_back(file->name());
  }
  if (const ArrayFile* file = data.find(kLengths)) {
    read_lengths(c, *file);
    used.push_back(file->name());
  }
  if (c.is_recorded()) std::ranges::copy(check_recorded(c, data), std::back_inserter(used));
  if (!used.empty()) return used;
  throw UsageError(fmt::format(
      "--data={}: it holds no input of this problem, such as src_layer.npy{}{}", c.data_directory,
      data.candidates().empty() ? "" : "; not used: ", fmt::join(data.candidates(), ", ")));
}

bool can_hold(const ref::Format& format, double value) {
  return value >= format.lowest && value <= format.highest &&
         (!format.is_integer() || value == std::floor(value));
}

// A kernel may round a tie either way on entry, so the values are moved off them.
void avoid_ties(double scale, std::span<double> values) {
  for (double& value : values) {
    const double level = value * scale;
    if (std::abs(level - std::rint(level)) > 0.49) value = std::rint(level) / scale;
  }
}

struct Source {
  std::string name;
  LineSource read;
};

std::optional<Source> source_of(const Case& c, Tensor tensor, const ref::View& view) {
  if (!c.data_directory.empty()) {
    const DataSet data(c.data_directory);
    if (const ArrayFile* file = data.find(name_of(tensor))) {
      check_shape(*file, tensor, view);
      return Source{file->name(), std::bind_front(&NpyReader::read, NpyReader(*file))};
    }
  }
  if (!is_in_model(c, tensor)) return std::nullopt;
  return Source{
      fmt::format("{}: {}", c.onnx_model, name_of(tensor)),
      [=, node = onnx::node_of(c), cell = c.problem.cell](int64_t line, std::span<double> values) {
        node->read(tensor, cell, view.index_of(line, 0), values);
      }};
}

[[noreturn]] void refuse_line(const Source& source, const ref::View& view, int64_t line) {
  const ref::Format& format = format_of(view.type);
  std::vector<double> values(view.width());
  source.read(line, values);
  const auto bad =
      std::ranges::find_if_not(values, [&](double value) { return can_hold(format, value); });
  throw UsageError(fmt::format("{}: element {} is {}; expected {} from {:g} to {:g}", source.name,
                               line * view.width() + (bad - values.begin()), *bad,
                               format.is_integer() ? "8-bit levels" : "numbers", format.lowest,
                               format.highest));
}

}  // namespace

void check_shape(const ArrayFile& file, Tensor tensor, const ref::View& view) {
  const NpyHeader header(file);
  const std::span expected = std::span(view.dims).first(view.rank);
  if (!std::ranges::equal(header.sizes, expected)) {
    file.refuse(fmt::format("its shape is ({}); expected ({}) for this problem's ({})",
                            fmt::join(header.sizes, ", "), fmt::join(expected, ", "),
                            fmt::join(axes_of(tensor), ", ")));
  }
  if (format_of(view.type).bytes == 2 && (header.type == "i2" || header.type == "u2")) {
    file.refuse(
        "16-bit integers could be numbers or bits; save numbers as float32, and the bits of bf16 "
        "with .view('V2')");
  }
}

std::vector<Scales> scales_of(ref::Problem& problem) {
  if (!problem.quantization) return {};
  ref::Quantization& grid = *problem.quantization;
  std::vector<Scales> all{{kDataScale, {&grid.scale, 1}},
                          {kDataShift, {&grid.shift, 1}},
                          {kWeightScales, grid.weight_scales, &grid.weight_scales,
                           problem.gates() * problem.hidden_channels}};
  if (problem.projection) {
    all.push_back({kProjectionScales, grid.projection_scales, &grid.projection_scales,
                   problem.output_channels});
  }
  return all;
}

std::vector<std::string> check_folders(const Case& c) {
  std::vector<std::string> used;
  check_node(c);
  if (c.is_recorded()) check_recorded_options(c);
  if (!c.data_directory.empty()) used = check_data(c);
  if (!c.dump_directory.empty()) check_dump_folder(c.dump_directory);
  return used;
}

void read_user_problem(const Case& c, ref::Problem& problem) {
  check_node(c);
  const onnx::RecurrentNode* node = onnx::node_of(c);
  if (c.is_ragged && node != nullptr && !node->problem.lengths.empty())
    problem.lengths = node->problem.lengths;
  if (c.data_directory.empty()) return;
  const DataSet data(c.data_directory);
  if (const ArrayFile* file = data.find(kLengths)) problem.lengths = read_lengths(c, *file);
  for (const Scales& scales : scales_of(problem)) {
    const ArrayFile* file = data.find(scales.name);
    if (file == nullptr) continue;
    const std::vector<float> values = read_scales(c, *file, scales);
    if (scales.list != nullptr) {
      *scales.list = values;
    } else {
      scales.values[0] = values[0];
    }
  }
}

std::optional<double> read_user_tensor(const Case& c, const ref::Problem& problem, Tensor tensor,
                                       const ref::View& view) {
  const std::optional<Source> source = source_of(c, tensor, view);
  if (!source) return std::nullopt;
  const ref::Format& format = format_of(view.type);
  const bool has_ties = problem.quantization && tensor == Tensor::src_iter && !format.is_integer();
  std::vector<double> energies(view.lines());  // below 0 for a line that the view cannot hold
  write_lines(view, [&](int64_t line, const ref::Index& /*index*/, std::span<float> into) {
    std::vector<double> values(into.size());
    source->read(line, values);
    if (!std::ranges::all_of(values, [&](double value) { return can_hold(format, value); })) {
      energies[line] = -1;
      return;
    }
    if (has_ties) avoid_ties(problem.quantization->scale, values);
    energies[line] = std::transform_reduce(values.begin(), values.end(), values.begin(), 0.0);
    std::ranges::copy(values, into.begin());
    if (format.significand_bits < 24) round_to(format, into);
  });
  if (const auto bad = std::ranges::find(energies, -1); bad != energies.end())
    refuse_line(*source, view, bad - energies.begin());
  return std::sqrt(std::reduce(energies.begin(), energies.end()) /
                   static_cast<double>(view.elements()));
}

}  // namespace benchrnn
