// NumPy's .npy files, a line at a time. Every mistake is a UsageError that names the file.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <span>

#include "ref/tensor.hpp"

namespace benchrnn {

class NpyReader {
 public:
  // Checks the type (f16, f32, f64, or 8-bit integers), the shape and the file's length.
  NpyReader(const std::filesystem::path& path, const ref::View& shape);

  // Lines are in row-major order, whichever the file has. It may be called on several threads.
  void read(int64_t line, std::span<double> values) const;

 private:
  std::shared_ptr<void> mapping_;
  ref::View view_;  // an f64 file's has two f32 places for each value
  bool is_f64_ = false;
};

using LineSource = std::function<void(int64_t line, std::span<double> values)>;

// `Element` is float or double.
template <class Element>
void write_npy(const std::filesystem::path& path, const ref::View& shape, const LineSource& source);

}  // namespace benchrnn
