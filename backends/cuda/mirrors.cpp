#include "cuda/mirrors.hpp"

#include "cuda/error.hpp"

namespace benchrnn::cuda {

const char* tensor_name(benchrnn_tensor_id id) {
  static constexpr std::array<const char*, BENCHRNN_TENSOR_COUNT> kNames{"src_layer",
                                                                         "attention",
                                                                         "src_iter",
                                                                         "src_iter_c",
                                                                         "weights_layer",
                                                                         "weights_iter",
                                                                         "weights_peephole",
                                                                         "weights_projection",
                                                                         "bias",
                                                                         "dst_layer",
                                                                         "dst_iter",
                                                                         "dst_iter_c",
                                                                         "diff_src_layer",
                                                                         "diff_attention",
                                                                         "diff_src_iter",
                                                                         "diff_src_iter_c",
                                                                         "diff_weights_layer",
                                                                         "diff_weights_iter",
                                                                         "diff_weights_peephole",
                                                                         "diff_weights_projection",
                                                                         "diff_bias",
                                                                         "diff_dst_layer",
                                                                         "diff_dst_iter",
                                                                         "diff_dst_iter_c"};
  return kNames.at(id);
}

Mirrors::Mirrors(const benchrnn_problem& problem, const Device& device, Memory& memory)
    : problem_(problem), stream_(device.stream) {
  if (problem.lengths != nullptr) {
    lengths_ = reinterpret_cast<int32_t*>(
        memory.allocate("the lengths", static_cast<size_t>(problem.batch) * sizeof(int32_t)));
  }
  if (problem.device_pointers != 0) return;
  for (int id = 0; id < BENCHRNN_TENSOR_COUNT; ++id) {
    if (problem.tensors[id].rank == 0) continue;
    const bool is_weights = id >= BENCHRNN_WEIGHTS_LAYER && id <= BENCHRNN_BIAS;
    mirrors_.at(id) = memory.allocate(tensor_name(static_cast<benchrnn_tensor_id>(id)),
                                      span_bytes(problem.tensors[id]),
                                      is_weights ? Contents::weights : Contents::other);
  }
}

void Mirrors::upload(void* const* data) {
  if (lengths_ != nullptr) {
    check(cudaMemcpyAsync(lengths_, problem_.lengths,
                          static_cast<size_t>(problem_.batch) * sizeof(int32_t),
                          cudaMemcpyHostToDevice, stream_),
          "copying the lengths to the GPU");
  }
  for (int id = 0; id < BENCHRNN_TENSOR_COUNT; ++id) {
    if (problem_.tensors[id].rank == 0) continue;
    if (problem_.device_pointers != 0) {
      mirrors_.at(id) = static_cast<std::byte*>(data[id]);
      continue;
    }
    originals_.at(id) = data[id];
    check(cudaMemcpyAsync(mirrors_.at(id), data[id], span_bytes(problem_.tensors[id]),
                          cudaMemcpyHostToDevice, stream_),
          "copying a tensor to the GPU");
  }
}

void Mirrors::download() const {
  for (int id = 0; id < BENCHRNN_TENSOR_COUNT; ++id) {
    if (originals_.at(id) == nullptr) continue;
    check(cudaMemcpyAsync(originals_.at(id), mirrors_.at(id), span_bytes(problem_.tensors[id]),
                          cudaMemcpyDeviceToHost, stream_),
          "copying a tensor from the GPU");
  }
}

View Mirrors::sequence(benchrnn_tensor_id id) const {
  const benchrnn_tensor& tensor = problem_.tensors[id];
  return {data(id),
          tensor.type,
          {tensor.dims[0], tensor.dims[1], tensor.dims[2]},
          {tensor.strides[0], tensor.strides[1], tensor.strides[2]}};
}

View Mirrors::part(benchrnn_tensor_id id, int64_t layer, int64_t direction) const {
  const benchrnn_tensor& tensor = problem_.tensors[id];
  if (tensor.rank == 0) return {};
  const int64_t offset = (layer * tensor.strides[0]) + (direction * tensor.strides[1]);
  View view{data(id) + (offset * static_cast<int64_t>(element_bytes(tensor.type))),
            tensor.type,
            {1, 1, 1}};
  for (int axis = 2; axis < tensor.rank; ++axis) {
    view.dims[axis + 3 - tensor.rank] = tensor.dims[axis];
    view.strides[axis + 3 - tensor.rank] = tensor.strides[axis];
  }
  return view;
}

}  // namespace benchrnn::cuda
