#pragma once

#include "memory.hpp"

namespace benchrnn::onednn {

// Throws unless quantising f32 weights in the reorder gives the bytes that `packed` got by
// reordering the same weights as s8.
void check_quantizing_reorder(const Library& library, const benchrnn_problem& problem,
                              const benchrnn_host& host, benchrnn_tensor_id id,
                              const int8_t* weights, const Layout& packed_layout,
                              const void* packed);

}  // namespace benchrnn::onednn
