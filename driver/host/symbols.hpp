// Function names from an ELF file's symbol tables. dladdr() knows only the exported ones, and a
// library's kernels are hidden.
#pragma once

#include <cstdint>
#include <string>

namespace benchrnn {

// Demangled, and cut short if long. Empty if the file names no function at that address.
std::string function_at(const std::string& file, uintptr_t address);

}  // namespace benchrnn
