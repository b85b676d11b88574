#include "gpu.hpp"

#include <chrono>
#include <map>
#include <numeric>
#include <vector>

#include "limits.hpp"
#include "memory.hpp"

namespace benchrnn::onednn {
namespace {

// Every build exports the profiling interface, but only an experimental one declares it.
using ResetProfiling = dnnl_status_t (*)(dnnl_stream_t);
using QueryProfiling = dnnl_status_t (*)(dnnl_stream_t, int kind, int* count, uint64_t* data);
constexpr unsigned kProfilingStream = 4;
constexpr int kNanoseconds = 1;

constexpr int64_t kEvictionFloats = int64_t{64} << 20;

bool has_profiling(const Library& library) {
  return library.has("dnnl_query_profiling_data") && !is_nvidia_or_amd(library);
}

}  // namespace

dnnl_stream_t make_gpu_stream(const Library& library) {
  dnnl_stream_t stream = nullptr;
  DNNL_CALL(library, stream_create, &stream, library.engine(),
            dnnl_stream_default_flags | (has_profiling(library) ? kProfilingStream : 0));
  return stream;
}

void evict_gpu_caches(const Library& library) {
  // Kept for good: the device's runtime may be gone by the time that statics are destroyed.
  static auto& buffers = *new std::map<const Library*, std::pair<Memory, Memory>>;
  const Layout layout = strided_layout(library, {1, BENCHRNN_F32, 0, {kEvictionFloats}, {1}});
  auto& [from, to] = buffers[&library];
  if (!to) {
    from = make_memory(library, layout, DNNL_MEMORY_ALLOCATE);
    to = make_memory(library, layout, DNNL_MEMORY_ALLOCATE);
  }
  reorder(library, describe_reorder(library, layout, layout, nullptr), from, to);
}

double time_on_gpu(const Library& library, const_dnnl_primitive_t primitive,
                   std::span<const dnnl_exec_arg_t> arguments) {
  if (!has_profiling(library)) {
    const auto start = std::chrono::steady_clock::now();
    library.execute(primitive, arguments.data(), arguments.size());
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  const auto query = library.function<QueryProfiling>("dnnl_query_profiling_data");
  require(library.function<ResetProfiling>("dnnl_reset_profiling")(library.stream()),
          "dnnl_reset_profiling");
  library.execute(primitive, arguments.data(), arguments.size());
  int count = 0;
  require(query(library.stream(), kNanoseconds, &count, nullptr), "dnnl_query_profiling_data");
  std::vector<uint64_t> times(count);
  require(query(library.stream(), kNanoseconds, &count, times.data()), "dnnl_query_profiling_data");
  return 1e-9 * static_cast<double>(std::reduce(times.begin(), times.end()));
}

}  // namespace benchrnn::onednn
