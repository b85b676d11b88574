// Copies between views of any type and layout.
#pragma once

#include "cuda/view.hpp"

namespace benchrnn::cuda {

// The last three are for sequences: views of steps, batch and channels.
struct CopyOptions {
  bool add = false;                  // to what the destination holds
  float offset = 0;                  // added to every value
  const int32_t* lengths = nullptr;  // on the device; null: every row has every step
  bool reverse = false;              // each row's steps, within its length
  bool zero_padding = false;         // steps after a row's length read as zeros
};

void copy(const View& to, const View& from, const CopyOptions& options, cudaStream_t stream);

}  // namespace benchrnn::cuda
