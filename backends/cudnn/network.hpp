// The descriptors of one cuDNN call, and the sizes that cuDNN derives from them.
#pragma once

#include <vector>

#include "cudnn/library.hpp"
#include "cudnn/mapping.hpp"

namespace benchrnn::cudnn {

struct Network {
  Network(const benchrnn_problem& problem, const Coverage& coverage, cudnnRNNAlgo_t algorithm,
          cudnnHandle_t handle);

  // Where a parameter of `elements` elements lies in a weight space.
  std::byte* locate(std::byte* weight_space, int64_t pseudo_layer, const Parameter& parameter,
                    int64_t elements) const;

  cudnnHandle_t handle;
  cudnnForwardMode_t mode;
  bool batch_major;
  std::vector<int32_t> lengths;
  DropoutDescriptor dropout;
  RnnDescriptor rnn;
  SequenceDescriptor input, output;
  TensorDescriptor state, cell_state;
  size_t weight_bytes = 0;
  size_t work_bytes = 0;
  size_t reserve_bytes = 0;
};

}  // namespace benchrnn::cudnn
