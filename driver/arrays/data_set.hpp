// What --data names: a .npz archive, or a folder of .npy files and archives.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "driver/arrays/array_file.hpp"
#include "ref/problem.hpp"

namespace benchrnn {

// The arrays that hold int8 scales.
inline constexpr std::string_view kDataScale = "data_scale", kDataShift = "data_shift",
                                  kWeightScales = "weights_scales",
                                  kProjectionScales = "projection_scales";
// Each row's number of steps, under --lengths=ragged.
inline constexpr std::string_view kLengths = "lengths";
// Suffixes of an output's name: the backend's values, the reference's, and the values that a
// gradient was added to.
inline constexpr std::string_view kActual = ".actual", kExpected = ".expected",
                                  kInitial = ".initial";
// The digests of the outputs that --dump wrote.
inline constexpr std::string_view kDumpDigests = "dump.digest";

class DataSet {
 public:
  // An empty or missing path has no arrays. Throws a UsageError for a misspelt name, since that
  // must not give way to generated data in silence.
  explicit DataSet(const std::string& path);

  // By its name without .npy. Null if there is none.
  [[nodiscard]] const ArrayFile* find(std::string_view name) const;
  // The name of every file that holds a tensor, or seems to. A dump's outputs are left out.
  [[nodiscard]] const std::vector<std::string>& candidates() const { return candidates_; }
  // Every NAME.actual.npy, whatever its NAME.
  [[nodiscard]] const std::vector<ArrayFile>& recorded() const { return recorded_; }
  // The sizes that the arrays' shapes give; the others are 0.
  [[nodiscard]] ref::Shape sizes() const;

 private:
  void add(const ArrayFile& file, const std::filesystem::path& name, bool must_be_known);
  void add_archive(const std::filesystem::path& path, bool must_be_known);

  std::map<std::string, ArrayFile, std::less<>> arrays_;
  std::vector<std::string> candidates_;
  std::vector<ArrayFile> recorded_;
};

// The folder's files with that extension in any letter case, but for hidden ones. Sorted.
std::vector<std::filesystem::path> files_in(const std::string& folder,
                                            std::string_view extension = {});

}  // namespace benchrnn
