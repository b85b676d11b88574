#include "driver/data/user_data.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "driver/data/lines.hpp"
#include "driver/data/npy.hpp"
#include "driver/options/usage_error.hpp"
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

NpyShape shape_of(const ref::View& view) {
  return {view.dims.begin(), view.dims.begin() + view.rank};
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
    check_npy(file_of(c.data_directory, tensor), shape_of(view));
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

std::vector<double> values_of(const ref::View& view) {
  std::vector<double> values(view.elements());
  for (int64_t line = 0; line < view.lines(); ++line) {
    view.read(line, 0, std::span(values).subspan(line * view.width(), view.width()));
  }
  return values;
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
  std::vector<double> values = read_npy(file_of(folder, tensor), shape_of(view));
  const ref::Format& format = format_of(view.type);
  double energy = 0;
  for (double& value : values) {
    const bool fits = value >= format.lowest && value <= format.highest;
    if (!fits || (format.is_integer() && value != std::floor(value))) {
      throw UsageError(fmt::format("{}: element {} is {}; expected {} from {:g} to {:g}",
                                   file_of(folder, tensor).string(), &value - values.data(), value,
                                   format.is_integer() ? "8-bit levels" : "numbers", format.lowest,
                                   format.highest));
    }
    // A kernel may round a tie either way on entry, so the value is moved off it.
    if (problem.quantization && tensor == Tensor::src_iter && !format.is_integer()) {
      const double level = value * problem.quantization->scale;
      if (std::abs(level - std::rint(level)) > 0.49)
        value = std::rint(level) / problem.quantization->scale;
    }
    energy += value * value;
  }
  write_lines(view, [&](int64_t line, const ref::Index& /*index*/, std::span<float> into) {
    std::copy_n(&values[line * view.width()], into.size(), into.begin());
    round_to(format, into);
  });
  return std::sqrt(energy / static_cast<double>(values.size()));
}

void dump_inputs(const std::string& folder, const ref::PerTensor<ref::View>& views) {
  for (const Tensor tensor : ref::kTensors) {
    const ref::View& view = views[tensor];
    if (view && !ref::is_output(tensor))
      write_npy(file_of(folder, tensor), shape_of(view), values_of(view), true);
  }
}

void dump_outputs(const std::string& folder, const ref::Model& model,
                  const InitialGradients& initial) {
  auto expected = ref::evaluate(model);
  for (const Tensor tensor : ref::kTensors) {
    const ref::View& view = model.tensors[tensor];
    if (!view || !ref::is_output(tensor)) continue;
    write_npy(file_of(folder, tensor, ".actual"), shape_of(view), values_of(view), true);
    if (!initial[tensor].by_line.empty()) {
      std::vector<double> before(view.elements());
      for (int64_t at = 0; at < view.elements(); ++at) {
        before[at] =
            initial[tensor].line(at / view.width()) * initial[tensor].channel(at % view.width());
        expected[tensor][at] += before[at];
      }
      write_npy(file_of(folder, tensor, ".initial"), shape_of(view), before, true);
    }
    write_npy(file_of(folder, tensor, ".expected"), shape_of(view), expected[tensor], false);
  }
}

}  // namespace benchrnn
