// Mapped memory between two inaccessible pages. Mapping costs more than a small case does, and
// faulting pages in as much as filling them, so regions are used again.
#pragma once

#include <cstddef>
#include <span>

namespace benchrnn {

// At least that many bytes, page-aligned at both ends. Throws std::bad_alloc.
std::span<std::byte> take_region(size_t bytes, bool huge_pages);
void return_region(std::span<std::byte> region, bool huge_pages);

// What the large regions that are waiting to be used again hold.
size_t idle_region_bytes();

}  // namespace benchrnn
