#pragma once

#include <cstddef>

namespace benchrnn {

// Touches each page of so much other memory, which takes the tensors' pages out of the TLBs.
void sweep_tlb(size_t bytes);

}  // namespace benchrnn
