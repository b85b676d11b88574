// Asking oneDNN for an RNN primitive.
#pragma once

#include <array>

#include "memory.hpp"

namespace benchrnn::onednn {

using Layouts = std::array<Layout, BENCHRNN_TENSOR_COUNT>;

// The int8 scales alone, as a quantising reorder takes them.
Attributes quantization_attributes(const Library& library, const benchrnn_problem& problem);

// The best implementation that the host selects. `forward` is null for the forward pass itself.
// A refusal is thrown, as a skip if a known limit explains it.
Descriptor describe_pass(const Library& library, const benchrnn_problem& problem,
                         const benchrnn_host& host, const Layouts& layouts,
                         const Descriptor& forward);

std::string implementation_of(const Library& library, const Descriptor& descriptor);

}  // namespace benchrnn::onednn
