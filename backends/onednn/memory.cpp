#include "memory.hpp"

#include <algorithm>
#include <array>
#include <cstring>

namespace benchrnn::onednn {
namespace {

dnnl_data_type_t type_of(const benchrnn_tensor& tensor) {
  constexpr std::array kTypes{dnnl_f32, dnnl_bf16, dnnl_f16, dnnl_u8, dnnl_s8};
  return kTypes[tensor.type];
}

Layout owning(const Library& library, dnnl_memory_desc_t layout) {
  return {layout, DNNL(library, memory_desc_destroy)};
}

void with_mapping(const Library& library, const Memory& memory, const auto& use) {
  void* mapped = nullptr;
  DNNL_CALL(library, memory_map_data, memory.get(), &mapped);
  use(mapped);
  DNNL_CALL(library, memory_unmap_data, memory.get(), mapped);
}

}  // namespace

Layout strided_layout(const Library& library, const benchrnn_tensor& tensor) {
  if (tensor.rank == 0) return {};
  dnnl_dims_t dims{}, strides{};
  std::ranges::copy(tensor.dims, dims);
  std::ranges::copy(tensor.strides, strides);
  dnnl_memory_desc_t layout = nullptr;
  DNNL_CALL(library, memory_desc_create_with_strides, &layout, tensor.rank, dims, type_of(tensor),
            strides);
  return owning(library, layout);
}

Layout any_layout(const Library& library, const benchrnn_tensor& tensor) {
  if (tensor.rank == 0) return {};
  dnnl_dims_t dims{};
  std::ranges::copy(tensor.dims, dims);
  dnnl_memory_desc_t layout = nullptr;
  DNNL_CALL(library, memory_desc_create_with_tag, &layout, tensor.rank, dims, type_of(tensor),
            dnnl_format_tag_any);
  return owning(library, layout);
}

Layout chosen_layout(const Library& library, const Descriptor& descriptor, int argument) {
  const_dnnl_memory_desc_t chosen =
      DNNL(library, primitive_desc_query_md)(descriptor.get(), dnnl_query_exec_arg_md, argument);
  if (chosen == nullptr || DNNL(library, memory_desc_get_size)(chosen) == 0) return {};
  // It belongs to the descriptor, which it therefore keeps alive.
  return {descriptor, const_cast<dnnl_memory_desc_t>(chosen)};
}

bool are_equal(const Library& library, const Layout& left, const Layout& right) {
  return DNNL(library, memory_desc_equal)(left.get(), right.get()) != 0;
}

size_t size_of(const Library& library, const Layout& layout) {
  return layout ? DNNL(library, memory_desc_get_size)(layout.get()) : 0;
}

bool is_opaque(const Library& library, const Layout& layout) {
  dnnl_format_kind_t kind = dnnl_format_kind_undef;
  DNNL_CALL(library, memory_desc_query, layout.get(), dnnl_query_format_kind, &kind);
  return kind != dnnl_blocked;
}

void adopt_strides(const Library& library, const Layout& layout, benchrnn_tensor& tensor) {
  if (is_opaque(library, layout)) return;
  int blocks = 0;
  DNNL_CALL(library, memory_desc_query, layout.get(), dnnl_query_inner_nblks_s32, &blocks);
  if (blocks != 0) return;
  const dnnl_dims_t* strides = nullptr;
  DNNL_CALL(library, memory_desc_query, layout.get(), dnnl_query_strides,
            static_cast<void*>(&strides));
  std::copy_n(*strides, tensor.rank, tensor.strides);
}

Memory make_memory(const Library& library, const Layout& layout, void* data) {
  dnnl_memory_t memory = nullptr;
  DNNL_CALL(library, memory_create, &memory, layout.get(), library.engine(), data);
  return {memory, DNNL(library, memory_destroy)};
}

Memory on_engine(const Library& library, const Layout& layout, std::span<std::byte> bytes) {
  if (library.is_cpu()) return make_memory(library, layout, bytes.data());
  Memory memory = make_memory(library, layout, DNNL_MEMORY_ALLOCATE);
  with_mapping(library, memory,
               [&](void* mapped) { std::memcpy(mapped, bytes.data(), bytes.size()); });
  return memory;
}

void download(const Library& library, const Memory& memory, std::span<std::byte> bytes) {
  with_mapping(library, memory,
               [&](void* mapped) { std::memcpy(bytes.data(), mapped, bytes.size()); });
}

Kernel make_kernel(const Library& library, const Descriptor& descriptor) {
  dnnl_primitive_t primitive = nullptr;
  DNNL_CALL(library, primitive_create, &primitive, descriptor.get());
  return {primitive, DNNL(library, primitive_destroy)};
}

Descriptor descriptor_of(const Library& library, const Kernel& kernel) {
  const_dnnl_primitive_desc_t descriptor = nullptr;
  DNNL_CALL(library, primitive_get_primitive_desc, kernel.get(), &descriptor);
  return {kernel, const_cast<dnnl_primitive_desc_t>(descriptor)};
}

Descriptor describe_reorder(const Library& library, const Layout& from, const Layout& to,
                            const_dnnl_primitive_attr_t attributes) {
  dnnl_primitive_desc_t descriptor = nullptr;
  DNNL_CALL(library, reorder_primitive_desc_create, &descriptor, from.get(), library.engine(),
            to.get(), library.engine(), attributes);
  return {descriptor, DNNL(library, primitive_desc_destroy)};
}

void reorder(const Library& library, const Descriptor& descriptor, const Memory& from,
             const Memory& to) {
  const std::array<dnnl_exec_arg_t, 2> arguments{
      {{DNNL_ARG_FROM, from.get()}, {DNNL_ARG_TO, to.get()}}};
  library.execute(make_kernel(library, descriptor).get(), arguments.data(), arguments.size());
}

}  // namespace benchrnn::onednn
