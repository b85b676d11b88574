// Bugs in the use of memory, most of which leave the results correct.
#pragma once

#include <cstddef>
#include <cstdint>

#include "site.hpp"

namespace test_backend {

bool has_padding(const benchrnn_tensor& layout);

// An element's worth of the target's stride padding, just after one of its vectors.
std::byte* padding_element(Site& site);

namespace memory_bugs {

enum class Access : uint8_t { read, write };

// `distance` 1 is the element next to the buffer, and it is negative before the buffer. The buffer
// is the scratch memory for a bug that has some, and otherwise the target tensor.
Plant overrun(Access access, int64_t distance);

void read_after(Site& site);  // past any padding after the last element, which may be read
void write_padding(Site& site);
void modify_input(Site& site);  // one last bit
void modify_copy(Site& site);   // one bit of the scratch memory
void add_scratch(Site& site);   // right only where the scratch memory starts as zeros
void vary_between_runs(Site& site);

}  // namespace memory_bugs
}  // namespace test_backend
