#include "driver/data/user_data.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "driver/data/lines.hpp"
#include "driver/data/npy.hpp"
#include "driver/model/usage_error.hpp"
#include "driver/options/words.hpp"
#include "ref/simd/convert.hpp"
#include "ref/sweep.hpp"

namespace benchrnn {
namespace {

namespace fs = std::filesystem;
using ref::Tensor;

fs::path file_of(const std::string& folder, Tensor tensor, std::string_view kind = "") {
  return fs::path(folder) / fmt::format("{}{}.npy", ref::name_of(tensor), kind);
}

// A link that leads nowhere counts, so that reading it fails.
bool has_file(const std::string& folder, Tensor tensor) {
  return fs::exists(fs::symlink_status(file_of(folder, tensor)));
}

// A misspelt file must not give way to generated data in silence.
void check_data_folder(const Case& c) {
  std::vector<std::string> names;
  for (const Tensor tensor : ref::kTensors) {
    if (!ref::is_output(tensor)) names.push_back(file_of("", tensor));
  }
  for (const fs::path& file : npy_files(c.data_directory)) {
    const fs::path kind = file.stem().extension();
    if (kind == ".expected" || kind == ".actual" || kind == ".initial") continue;
    if (std::ranges::count(names, file.filename().string()) > 0) continue;
    throw UsageError(fmt::format("{}: no input has this name; expected one of {}", file.string(),
                                 join(Names(names.begin(), names.end()), ", ")));
  }
  bool has_input = false;
  for (const Tensor tensor : ref::kTensors) {
    const ref::View view = ref::View::dense(tensor, c.problem, ref::Type::f32);
    if (ref::is_output(tensor) || !has_file(c.data_directory, tensor)) continue;
    if (!view && ref::role_of(tensor) == ref::Role::parameter) {
      throw UsageError(fmt::format("{}: this problem has no such weights; add --with-{}=true",
                                   file_of(c.data_directory, tensor).string(),
                                   tensor == Tensor::weights_peephole ? "peephole" : "projection"));
    }
    if (!view) continue;
    const NpyReader checked(file_of(c.data_directory, tensor), view);
    has_input = true;
  }
  if (!has_input) {
    throw UsageError(fmt::format(
        "--data={}: it holds no input of this problem, such as src_layer.npy", c.data_directory));
  }
}

// The folder might hold the user's own tensors, or those of another case.
void check_dump_folder(const std::string& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error || access(folder.c_str(), W_OK) != 0) {
    throw UsageError(fmt::format("--dump={}: cannot write there", folder));
  }
  if (!npy_files(folder).empty()) {
    throw UsageError(
        fmt::format("--dump={}: it already holds .npy files; name a new folder", folder));
  }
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

[[noreturn]] void refuse_line(const fs::path& path, const NpyReader& file, const ref::View& view,
                              int64_t line) {
  const ref::Format& format = format_of(view.type);
  std::vector<double> values(view.width());
  file.read(line, values);
  const auto bad =
      std::ranges::find_if_not(values, [&](double value) { return can_hold(format, value); });
  throw UsageError(fmt::format("{}: element {} is {}; expected {} from {:g} to {:g}", path.string(),
                               line * view.width() + (bad - values.begin()), *bad,
                               format.is_integer() ? "8-bit levels" : "numbers", format.lowest,
                               format.highest));
}

void dump_view(const fs::path& path, const ref::View& view) {
  write_npy<float>(path, view,
                   [&](int64_t line, std::span<double> values) { view.read(line, 0, values); });
}

}  // namespace

std::vector<fs::path> npy_files(const std::string& folder) {
  std::vector<fs::path> files;
  std::error_code missing;
  for (const auto& entry : fs::directory_iterator(folder, missing)) {
    const fs::path& path = entry.path();
    const bool is_npy = path.extension() == ".npy" || path.extension() == ".NPY";
    if (is_npy && !path.filename().string().starts_with('.')) files.push_back(path);
  }
  return files;
}

void check_folders(const Case& c) {
  if (!c.data_directory.empty()) check_data_folder(c);
  if (!c.dump_directory.empty()) check_dump_folder(c.dump_directory);
}

std::optional<double> read_user_tensor(const std::string& folder, const ref::Problem& problem,
                                       Tensor tensor, const ref::View& view) {
  if (folder.empty() || !has_file(folder, tensor)) return std::nullopt;
  const NpyReader file(file_of(folder, tensor), view);
  const ref::Format& format = format_of(view.type);
  const bool has_ties = problem.quantization && tensor == Tensor::src_iter && !format.is_integer();
  std::vector<double> energies(view.lines());  // below 0 for a line that the view cannot hold
  write_lines(view, [&](int64_t line, const ref::Index& /*index*/, std::span<float> into) {
    std::vector<double> values(into.size());
    file.read(line, values);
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
    refuse_line(file_of(folder, tensor), file, view, bad - energies.begin());
  return std::sqrt(std::reduce(energies.begin(), energies.end()) /
                   static_cast<double>(view.elements()));
}

void dump_inputs(const std::string& folder, const ref::PerTensor<ref::View>& views) {
  for (const Tensor tensor : ref::kTensors) {
    const ref::View& view = views[tensor];
    if (view && !ref::is_output(tensor)) dump_view(file_of(folder, tensor), view);
  }
}

void dump_outputs(const std::string& folder, const ref::Model& model,
                  const InitialGradients& initial) {
  const auto expected = ref::evaluate(model);
  for (const Tensor tensor : ref::kTensors) {
    const ref::View& view = model.tensors[tensor];
    if (!view || !ref::is_output(tensor)) continue;
    dump_view(file_of(folder, tensor, ".actual"), view);
    const LineSource start = [&](int64_t line, std::span<double> values) {
      for (int64_t at = 0; at < view.width(); ++at)
        values[at] = initial[tensor].line(line) * initial[tensor].channel(at);
    };
    if (!initial[tensor].by_line.empty())
      write_npy<float>(file_of(folder, tensor, ".initial"), view, start);
    write_npy<double>(file_of(folder, tensor, ".expected"), view,
                      [&](int64_t line, std::span<double> values) {
                        start(line, values);
                        for (int64_t at = 0; at < view.width(); ++at)
                          values[at] += expected[tensor][line * view.width() + at];
                      });
  }
}

}  // namespace benchrnn
