// The driver holds int8 weights as levels. Applications give oneDNN f32 weights to quantise.
#pragma once

#include "memory.hpp"

namespace benchrnn::onednn {

// Fills `packed` by the library's quantising reorder, from f32 weights that round to these levels.
void quantize_weights(const Library& library, const benchrnn_problem& problem,
                      const benchrnn_host& host, benchrnn_tensor_id id, const int8_t* levels,
                      const Layout& packed_layout, const Memory& packed);

// Throws unless that gives the bytes that `packed` got by reordering the levels themselves.
void check_quantizing_reorder(const Library& library, const benchrnn_problem& problem,
                              const benchrnn_host& host, benchrnn_tensor_id id,
                              const int8_t* levels, const Layout& packed_layout,
                              const void* packed);

}  // namespace benchrnn::onednn
