// f32 matrix products on Hopper's tensor cores, as accurate as on its f32 units and twice as fast.
#pragma once

#include "cuda/view.hpp"

namespace benchrnn::native {

// result (+)= left * right, for matrices of any strides. It is fastest when the result's rows are
// adjacent. Needs sm_90.
void multiply_split(const cuda::View& result, const cuda::View& left, const cuda::View& right,
                    bool add, const cuda::View& workspace, int multiprocessors,
                    cudaStream_t stream);

}  // namespace benchrnn::native
