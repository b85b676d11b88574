// Mapped memory between two guards, which are stretches of address space that nothing may access or
// map. Mapping costs more than a small case does, and faulting pages in as much as filling them, so
// regions are used again.
#pragma once

#include <cstddef>
#include <span>

namespace benchrnn {

struct Region {
  std::span<std::byte> bytes;  // page-aligned at both ends
  size_t guard_bytes = 0;      // on each side
  bool has_huge_pages = false;
};

size_t page_size();

// At least that large, with guards at least that wide. Throws std::bad_alloc.
Region take_region(size_t bytes, size_t guard_bytes, bool huge_pages);
void return_region(const Region& region);
// Unmaps most of the small regions that nothing has taken since the last call.
void release_unused_regions();

// What the large regions that are waiting to be used again hold.
size_t idle_region_bytes();

}  // namespace benchrnn
