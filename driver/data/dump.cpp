#include "driver/data/dump.hpp"

#include <fmt/format.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>

#include "driver/arrays/npy.hpp"
#include "driver/data/user_data.hpp"
#include "driver/model/usage_error.hpp"
#include "ref/sweep.hpp"

namespace benchrnn {
namespace {

namespace fs = std::filesystem;
using ref::Tensor;

fs::path file_of(const std::string& folder, Tensor tensor, std::string_view kind = "") {
  return fs::path(folder) / fmt::format("{}{}.npy", ref::name_of(tensor), kind);
}

void dump_view(const fs::path& path, const ref::View& view) {
  write_npy<float>(path, view,
                   [&](int64_t line, std::span<double> values) { view.read(line, 0, values); });
}

template <class Element>
void dump_values(const fs::path& path, const std::vector<double>& all) {
  write_npy<Element>(
      path, {.rank = 1, .dims = {std::ssize(all)}},
      [&](int64_t /*line*/, std::span<double> values) { std::ranges::copy(all, values.begin()); });
}

// As many bits as an f64 holds.
double digest_of(const ArrayFile& file) {
  const ArrayFile::Contents contents = file.read();
  return static_cast<double>(XXH3_64bits(contents.bytes.data(), contents.bytes.size()) >> 11);
}

// Older dumps have no digests. They wrote each output before its expected values, so a newer one
// has been replaced, or else copied out of order. It counts as replaced if it is also wrong.
bool seems_as_dumped(const DataSet& data, const ArrayFile& file) {
  fs::path name = fs::path(file.member.empty() ? file.path : fs::path(file.member)).stem();
  const ArrayFile* expected = data.find(name.replace_extension(kExpected).string());
  if (expected == nullptr) return false;
  if (fs::last_write_time(file.path) <= fs::last_write_time(expected->path)) return true;
  const std::vector<double> got = NpyReader(file).read_all(),
                            right = NpyReader(*expected).read_all();
  if (got.size() != right.size()) return false;
  double error = 0, signal = 0;
  for (size_t at = 0; at < got.size(); ++at) {
    error += (got[at] - right[at]) * (got[at] - right[at]);
    signal += right[at] * right[at];
  }
  constexpr double kMostError = 0.02;  // above the rms error of any type
  return error <= kMostError * kMostError * signal;
}

}  // namespace

// The folder might hold the user's own tensors, or those of another case.
void check_dump_folder(const std::string& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error || access(folder.c_str(), W_OK) != 0) {
    throw UsageError(fmt::format("--dump={}: cannot write there", folder));
  }
  if (!files_in(folder, ".npy").empty()) {
    throw UsageError(
        fmt::format("--dump={}: it already holds .npy files; name a new folder", folder));
  }
}

void dump_inputs(const std::string& folder, const ref::Problem& problem,
                 const ref::PerTensor<ref::View>& views) {
  ref::Problem copy = problem;
  for (const Scales& scales : scales_of(copy)) {
    dump_view(fs::path(folder) / fmt::format("{}.npy", scales.name),
              {reinterpret_cast<std::byte*>(scales.values.data()),
               ref::Type::f32,
               1,
               {std::ssize(scales.values)},
               {1}});
  }
  if (!problem.lengths.empty()) {
    dump_values<int32_t>(fs::path(folder) / fmt::format("{}.npy", kLengths),
                         std::vector<double>(problem.lengths.begin(), problem.lengths.end()));
  }
  for (const Tensor tensor : ref::kTensors) {
    const ref::View& view = views[tensor];
    if (view && !ref::is_output(tensor)) dump_view(file_of(folder, tensor), view);
  }
}

void dump_outputs(const std::string& folder, const ref::Model& model,
                  const InitialGradients& initial,
                  const ref::PerTensor<std::vector<double>>& bounds) {
  const auto expected = ref::evaluate(model);
  std::vector<double> digests;
  for (const Tensor tensor : ref::kTensors) {
    const ref::View& view = model.tensors[tensor];
    if (!view || !ref::is_output(tensor)) continue;
    dump_view(file_of(folder, tensor, kActual), view);
    digests.push_back(digest_of({file_of(folder, tensor, kActual)}));
    write_npy<double>(
        file_of(folder, tensor, ".bound"), view, [&](int64_t line, std::span<double> values) {
          std::copy_n(&bounds[tensor][line * view.width()], values.size(), values.begin());
        });
    const LineSource start = [&](int64_t line, std::span<double> values) {
      for (int64_t at = 0; at < view.width(); ++at)
        values[at] = initial[tensor].line(line) * initial[tensor].channel(at);
    };
    if (!initial[tensor].by_line.empty())
      write_npy<float>(file_of(folder, tensor, kInitial), view, start);
    write_npy<double>(file_of(folder, tensor, kExpected), view,
                      [&](int64_t line, std::span<double> values) {
                        start(line, values);
                        for (int64_t at = 0; at < view.width(); ++at)
                          values[at] += expected[tensor][line * view.width() + at];
                      });
  }
  dump_values<double>(fs::path(folder) / fmt::format("{}.npy", kDumpDigests), digests);
}

bool is_as_dumped(const DataSet& data, const ArrayFile& file) {
  const ArrayFile* digests = data.find(kDumpDigests);
  if (digests == nullptr) return seems_as_dumped(data, file);
  return std::ranges::count(NpyReader(*digests).read_all(), digest_of(file)) > 0;
}

}  // namespace benchrnn
