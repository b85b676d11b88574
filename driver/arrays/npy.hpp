// NumPy's .npy format, a line at a time. Every mistake is a UsageError that names the file.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "driver/arrays/array_file.hpp"
#include "ref/tensor.hpp"

namespace benchrnn {

struct NpyHeader {
  // Checks the type and the file's length.
  explicit NpyHeader(const ArrayFile& file);

  [[nodiscard]] int64_t elements() const;

  std::string type;  // without its byte order, such as f4
  size_t element_bytes = 0, header_bytes = 0;
  bool is_big_endian = false, is_column_major = false;
  std::vector<int64_t> sizes;
};

class NpyReader {
 public:
  explicit NpyReader(const ArrayFile& file);

  [[nodiscard]] const NpyHeader& header() const { return header_; }
  // A line runs along the last axis. Lines are in row-major order, whichever the file has. It may
  // be called on several threads.
  void read(int64_t line, std::span<double> values) const;
  // All the elements, in row-major order.
  [[nodiscard]] std::vector<double> read_all() const;

 private:
  NpyHeader header_;
  ArrayFile::Contents contents_;
};

using LineSource = std::function<void(int64_t line, std::span<double> values)>;

// `Element` is int32_t, float or double.
template <class Element>
void write_npy(const std::filesystem::path& path, const ref::View& shape, const LineSource& source);

}  // namespace benchrnn
