#include "driver/data/recorded.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <optional>

#include "driver/arrays/npy.hpp"
#include "driver/data/lines.hpp"
#include "driver/data/model_data.hpp"
#include "driver/data/user_data.hpp"
#include "driver/model/usage_error.hpp"
#include "ref/simd/convert.hpp"

namespace benchrnn {
namespace {

using ref::Tensor;

const ArrayFile* find(const DataSet& data, Tensor tensor, std::string_view kind) {
  return data.find(name_of(tensor).append(kind));
}

std::string advice_to_omit(Tensor tensor) {
  const Tensor state = ref::primal(tensor);
  if (state != Tensor::src_iter && state != Tensor::dst_iter && tensor != Tensor::bias) return {};
  return fmt::format(", or add --omit={} if the run had none", name_of(tensor));
}

// A value that the format cannot hold becomes NaN, which fails. Rounding would saturate it.
void round_values(const ref::Format& format, std::span<const double> values,
                  std::span<float> into) {
  std::ranges::copy(values, into.begin());
  if (format.significand_bits == 24) return;
  round_to(format, into);
  for (size_t at = 0; at < values.size(); ++at) {
    const bool fits =
        format.is_integer() ? values[at] == into[at] : std::abs(values[at]) <= format.highest;
    if (!fits) into[at] = NAN;
  }
}

}  // namespace

void check_recorded_options(const Case& c) {
  if (c.data_directory.empty() && !c.onnx_model.empty()) {
    throw UsageError(
        fmt::format("--backend=recorded needs --data=DIR, and for node {0} the folder DIR/{0}. "
                    "Nodes count from 0, "
                    "and --match picks some of them",
                    c.onnx_node));
  }
  if (c.data_directory.empty())
    throw UsageError(
        "--backend=recorded needs --data=DIR, with the inputs and each NAME.actual.npy");
  if (c.mode != Mode::check)
    throw UsageError("--backend=recorded runs nothing, so it needs --mode=C");
}

const ArrayFile& recorded_file(const DataSet& data, Tensor tensor) {
  if (const ArrayFile* file = find(data, tensor, kActual)) return *file;
  throw UsageError(fmt::format("--backend=recorded: --data lacks {}{}.npy; save it there{}",
                               name_of(tensor), kActual,
                               is_gradient(tensor) ? "" : advice_to_omit(tensor)));
}

std::vector<std::string> check_recorded(const Case& c, const DataSet& data) {
  std::vector<std::string> used;
  for (const Tensor tensor : ref::kTensors) {
    ref::View view = ref::View::dense(tensor, c.problem, c.config->type_of(tensor));
    if (!view) continue;
    if (!is_output(tensor)) {
      if (data.find(name_of(tensor)) != nullptr || is_in_model(c, tensor)) continue;
      throw UsageError(
          fmt::format("--backend=recorded: --data lacks the input {}.npy; save it in {}{}",
                      name_of(tensor), c.data_directory, advice_to_omit(tensor)));
    }
    const ArrayFile& file = recorded_file(data, tensor);
    if (tensor == diff(Tensor::bias) && has_both_bias_gradients(data, c.problem.gates()))
      view.dims[2] = 2 * c.problem.gates();
    check_shape(file, tensor, view);
    if (const ArrayFile* initial = find(data, tensor, kInitial))
      check_shape(*initial, tensor, view);
    used.push_back(file.name());
  }
  for (const ArrayFile& file : data.recorded()) {
    if (std::ranges::count(used, file.name()) == 0)
      file.refuse("it would not be judged: this problem has no such output, or has it twice");
  }
  return used;
}

bool has_both_bias_gradients(const DataSet& data, int64_t gates) {
  const ArrayFile* file = find(data, diff(Tensor::bias), kActual);
  const std::vector<int64_t> sizes =
      file == nullptr ? std::vector<int64_t>() : NpyHeader(*file).sizes;
  return sizes.size() > 2 && sizes[2] == 2 * gates;
}

bool is_recorded_in(const DataSet& data, Tensor tensor, ref::Type type) {
  const std::vector<double> values = NpyReader(recorded_file(data, tensor)).read_all();
  std::vector<float> rounded(values.size());
  round_values(format_of(type), values, rounded);
  return std::ranges::equal(values, rounded);
}

void read_recorded(const DataSet& data, Tensor tensor, const ref::View& view, bool adds) {
  const ArrayFile& file = recorded_file(data, tensor);
  check_shape(file, tensor, view);
  const NpyReader actual(file);
  std::optional<NpyReader> initial;
  if (const ArrayFile* found = find(data, tensor, kInitial)) {
    check_shape(*found, tensor, view);
    initial.emplace(*found);
  }
  const ref::Format& format = format_of(view.type);
  std::atomic<bool> are_levels = true;
  write_lines(view, [&](int64_t line, const ref::Index& /*index*/, std::span<float> into) {
    std::vector<double> values(into.size()), theirs(into.size()), ours(into.size());
    actual.read(line, values);
    if (initial) initial->read(line, theirs);
    if (adds) view.read(line, 0, ours);
    for (size_t at = 0; at < values.size(); ++at) values[at] += ours[at] - theirs[at];
    round_values(format, values, into);
    if (!format.is_integer() || std::ranges::equal(values, into)) return;
    are_levels = false;
    std::ranges::fill(into, 0);
  });
  if (!are_levels)
    file.refuse(
        fmt::format("expected 8-bit levels from {:g} to {:g}", format.lowest, format.highest));
}

}  // namespace benchrnn
