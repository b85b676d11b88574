// The driver sets a thread count through OpenMP. This passes it on to the threading runtime that
// the library was built with.
#pragma once

#include <oneapi/dnnl/dnnl.h>

#include <functional>
#include <string>

namespace benchrnn::onednn {

class Library;

// Calls `work`, in which the library has as many threads as OpenMP offers the caller.
void on_threads(const Library& library, const std::function<void()>& work);

// Whether a primitive keeps to the calling thread inside one of the driver's parallel regions.
bool sees_parallel_regions(const Library& library);

// For a threadpool build, a stream with a pool. Otherwise a plain one.
dnnl_stream_t make_cpu_stream(const Library& library);

// Such as ", TBB". Empty for OpenMP.
std::string runtime_suffix(const Library& library);

}  // namespace benchrnn::onednn
