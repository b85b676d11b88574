#include "driver/arrays/data_set.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "driver/arrays/npy.hpp"

namespace benchrnn {
namespace {

namespace fs = std::filesystem;
using ref::Shape;
using ref::Tensor;

const std::set<std::string>& known_names() {
  static const auto names = [] {
    std::set<std::string> all;
    for (const auto name : {kDataScale, kDataShift, kWeightScales, kProjectionScales, kLengths})
      all.emplace(name);
    for (const Tensor tensor : ref::kTensors) {
      if (!ref::is_output(tensor)) all.insert(ref::name_of(tensor));
    }
    return all;
  }();
  return names;
}

std::string lower_case(std::string text) {
  for (char& letter : text)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return text;
}

bool looks_like_tensor(const fs::path& path) {
  static const std::set<std::string> extensions{".pt",  ".pth", ".safetensors", ".bin", ".raw",
                                                ".pkl", ".h5",  ".mat",         ".pb"};
  const std::string name = lower_case(path.filename());
  return extensions.contains(fs::path(name).extension()) || name.find(".np") != std::string::npos ||
         std::ranges::any_of(known_names(), [&](const auto& it) { return name.starts_with(it); });
}

// Which size each axis of a tensor gives; null for none.
struct Axes {
  Tensor tensor;
  std::vector<int64_t Shape::*> sizes;
};

const std::vector<Axes>& axes_of_inputs() {
  constexpr auto kL = &Shape::layers, kT = &Shape::steps, kMb = &Shape::batch,
                 kSic = &Shape::state_channels, kSlc = &Shape::input_channels,
                 kDhc = &Shape::hidden_channels, kDic = &Shape::output_channels;
  static const std::vector<Axes> table{{Tensor::src_layer, {kT, kMb, kSlc}},
                                       {Tensor::weights_layer, {kL, nullptr, kSlc, nullptr, kDhc}},
                                       {Tensor::weights_iter, {kL, nullptr, kSic, nullptr, kDhc}},
                                       {Tensor::weights_projection, {kL, nullptr, kDhc, kDic}},
                                       {Tensor::weights_peephole, {kL, nullptr, nullptr, kDhc}},
                                       {Tensor::bias, {kL, nullptr, nullptr, kDhc}},
                                       {Tensor::src_iter, {kL, nullptr, kMb, kSic}},
                                       {Tensor::src_iter_c, {kL, nullptr, kMb, kDhc}},
                                       {Tensor::attention, {kT, kMb, nullptr}},
                                       {diff(Tensor::dst_layer), {kT, kMb, nullptr}},
                                       {diff(Tensor::dst_iter), {kL, nullptr, kMb, kDic}},
                                       {diff(Tensor::dst_iter_c), {kL, nullptr, kMb, kDhc}}};
  return table;
}

}  // namespace

std::vector<fs::path> files_in(const std::string& folder, std::string_view extension) {
  std::vector<fs::path> files;
  std::error_code missing;
  for (const auto& entry : fs::directory_iterator(folder, missing)) {
    const std::string name = lower_case(entry.path().filename());
    if (name.ends_with(extension) && !name.starts_with('.') && !entry.is_directory(missing))
      files.push_back(entry.path());
    missing.clear();
  }
  std::ranges::sort(files);
  return files;
}

DataSet::DataSet(const std::string& path) {
  if (std::error_code missing; fs::is_regular_file(path, missing)) add_archive(path, true);
  for (const fs::path& file : files_in(path, ".npy")) add({file}, file.filename(), true);
  for (const fs::path& file : files_in(path)) {
    const std::string extension = lower_case(file.extension());
    if (extension == ".npz") {
      add_archive(file, false);
    } else if (extension != ".npy" && looks_like_tensor(file)) {
      candidates_.push_back(file);
    }
  }
}

// The first array of a name is the one that is used.
void DataSet::add(const ArrayFile& file, const fs::path& name, bool must_be_known) {
  const fs::path kind = name.stem().extension();
  if (kind == kActual) recorded_.push_back(file);
  if (kind == kActual || kind == kExpected || kind == kInitial || name.stem() == kDumpDigests) {
    arrays_.emplace(name.stem(), file);
    return;
  }
  if (kind == ".bound") return;
  candidates_.push_back(file.name());
  if (name.extension() == ".npy" && known_names().contains(name.stem())) {
    arrays_.emplace(name.stem(), file);
  } else if (must_be_known) {
    file.refuse(fmt::format("no input has this name; expected one of {}.npy",
                            fmt::join(known_names(), ".npy, ")));
  }
}

void DataSet::add_archive(const fs::path& path, bool must_be_known) {
  for (const ArrayFile& file : members_of(path)) {
    const fs::path name = fs::path(file.member).filename();
    // numpy.savez("bias.npz", bias) gives the array no name of its own.
    const bool is_unnamed = name == "arr_0.npy";
    if (!name.string().starts_with('.'))
      add(file, is_unnamed ? path.filename().replace_extension(".npy") : name, must_be_known);
  }
}

const ArrayFile* DataSet::find(std::string_view name) const {
  const auto found = arrays_.find(name);
  return found == arrays_.end() ? nullptr : &found->second;
}

Shape DataSet::sizes() const {
  Shape shape{0, 0, 0};
  for (const auto& [tensor, sizes] : axes_of_inputs()) {
    const ArrayFile* file = find(ref::name_of(tensor));
    if (file == nullptr) continue;
    const NpyHeader header(*file);
    if (header.sizes.size() != sizes.size()) {
      file->refuse(fmt::format("its shape is ({}); expected the axes ({})",
                               fmt::join(header.sizes, ", "), fmt::join(axes_of(tensor), ", ")));
    }
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
      if (sizes[axis] != nullptr && shape.*sizes[axis] == 0)
        shape.*sizes[axis] = header.sizes[axis];
    }
  }
  return shape;
}

}  // namespace benchrnn
