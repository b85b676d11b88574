// NumPy's .npy files. Every function throws a UsageError that names the file.
#pragma once

#include <filesystem>
#include <span>
#include <vector>

namespace benchrnn {

using NpyShape = std::vector<size_t>;

// Checks the type (f16, f32, f64, or 8-bit integers), the shape and the file's length.
void check_npy(const std::filesystem::path& path, const NpyShape& shape);

// In row-major order, whichever the file has.
std::vector<double> read_npy(const std::filesystem::path& path, const NpyShape& shape);

void write_npy(const std::filesystem::path& path, const NpyShape& shape,
               std::span<const double> values, bool as_f32);

}  // namespace benchrnn
