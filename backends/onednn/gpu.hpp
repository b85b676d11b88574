// Timing on oneDNN's GPU engine.
#pragma once

#include <span>

#include "library.hpp"

namespace benchrnn::onednn {

// With profiling, where the device has it.
dnnl_stream_t make_gpu_stream(const Library& library);

// Copies between two buffers that together are larger than a GPU's caches.
void evict_gpu_caches(const Library& library);

// Runs the primitive, and returns its seconds: by the device's clock, or without profiling by the
// host's.
double time_on_gpu(const Library& library, const_dnnl_primitive_t primitive,
                   std::span<const dnnl_exec_arg_t> arguments);

}  // namespace benchrnn::onednn
