// oneDNN's memory descriptors, memories and reorders.
#pragma once

#include <span>

#include "library.hpp"

namespace benchrnn::onednn {

// Null for an absent tensor.
using Layout = Shared<dnnl_memory_desc_t>;
using Memory = Shared<dnnl_memory_t>;
using Attributes = Shared<dnnl_primitive_attr_t>;
using Descriptor = Shared<dnnl_primitive_desc_t>;
using Kernel = Shared<dnnl_primitive_t>;

Layout strided_layout(const Library& library, const benchrnn_tensor& tensor);
Layout any_layout(const Library& library, const benchrnn_tensor& tensor);
// Null if the primitive takes no such argument.
Layout chosen_layout(const Library& library, const Descriptor& descriptor, int argument);
bool are_equal(const Library& library, const Layout& left, const Layout& right);
size_t size_of(const Library& library, const Layout& layout);
// Whether only the library knows the layout, as with weights packed for its GEMM.
bool is_opaque(const Library& library, const Layout& layout);
// Gives the tensor the layout's strides, if strides alone describe that layout.
void adopt_strides(const Library& library, const Layout& layout, benchrnn_tensor& tensor);

// With DNNL_MEMORY_ALLOCATE as `data`, the library allocates it.
Memory make_memory(const Library& library, const Layout& layout, void* data);
// On a CPU these very bytes, and on a GPU a copy of them.
Memory on_engine(const Library& library, const Layout& layout, std::span<std::byte> bytes);
void download(const Library& library, const Memory& memory, std::span<std::byte> bytes);

Kernel make_kernel(const Library& library, const Descriptor& descriptor);
// A kernel from the primitive cache keeps the descriptor that it was first made from.
Descriptor descriptor_of(const Library& library, const Kernel& kernel);
Descriptor describe_reorder(const Library& library, const Layout& from, const Layout& to,
                            const_dnnl_primitive_attr_t attributes);
void reorder(const Library& library, const Descriptor& descriptor, const Memory& from,
             const Memory& to);

}  // namespace benchrnn::onednn
