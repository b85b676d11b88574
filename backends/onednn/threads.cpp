#include "threads.hpp"

#include <omp.h>
#include <oneapi/dnnl/dnnl_threadpool.h>

#include <oneapi/dnnl/dnnl_threadpool_iface.hpp>
#ifdef BENCHRNN_HAS_TBB
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>

#include <map>
#endif

#include "library.hpp"

namespace benchrnn::onednn {
namespace {

// Synchronous, as oneDNN's RNN requires.
class OpenMpPool : public dnnl::threadpool_interop::threadpool_iface {
 public:
  [[nodiscard]] int get_num_threads() const override { return omp_get_max_threads(); }
  // A team of one counts too: the library must not split its work again.
  [[nodiscard]] bool get_in_parallel() const override { return omp_get_level() > 0; }
  [[nodiscard]] uint64_t get_flags() const override { return 0; }
#if DNNL_VERSION_MINOR >= 11
  void wait() override {}
#else
  // In the place where a library of 3.11 or later looks for it.
  virtual void wait() {}
#endif

  void parallel_for(int count, const std::function<void(int, int)>& task) override {
#pragma omp parallel for if (count > 1)
    for (int at = 0; at < count; ++at) task(at, count);
  }
};

void on_tbb([[maybe_unused]] int threads, [[maybe_unused]] const std::function<void()>& work) {
#ifdef BENCHRNN_HAS_TBB
  // Without this, an arena gets no more threads than there are cores.
  static const tbb::global_control most(tbb::global_control::max_allowed_parallelism, 256);
  thread_local std::map<int, tbb::task_arena> arenas;
  arenas.try_emplace(threads, threads).first->second.execute(work);
#else
  throw BackendError(BENCHRNN_FAILED,
                     "that is a TBB build; install TBB's headers, and build benchrnn again");
#endif
}

}  // namespace

void on_threads(const Library& library, const std::function<void()>& work) {
  if (!library.is_cpu()) return work();
  const int threads = omp_get_max_threads();
  switch (library.version().cpu_runtime) {
    case DNNL_RUNTIME_OMP:
      // Its OpenMP may be Intel's or LLVM's, and not the driver's.
      library.function<decltype(&omp_set_num_threads)>("omp_set_num_threads")(threads);
      return work();
    case DNNL_RUNTIME_THREADPOOL:
      DNNL_CALL(library, threadpool_interop_set_max_concurrency, threads);
      return work();
    case DNNL_RUNTIME_TBB:
    case DNNL_RUNTIME_SYCL: return on_tbb(threads, work);
    default: return work();
  }
}

// From 3.13 on, at least, a primitive may run on fewer threads than it was created for.
bool sees_parallel_regions(const Library& library) {
  const dnnl_version_t& version = library.version();
  return kIsX64 && library.is_cpu() && version.cpu_runtime == DNNL_RUNTIME_OMP &&
         version.minor >= 13 &&
         library.function<decltype(&omp_in_parallel)>("omp_in_parallel") == &omp_in_parallel;
}

dnnl_stream_t make_cpu_stream(const Library& library) {
  static OpenMpPool pool;
  dnnl_stream_t stream = nullptr;
  if (library.version().cpu_runtime == DNNL_RUNTIME_THREADPOOL) {
    DNNL_CALL(library, threadpool_interop_stream_create, &stream, library.engine(), &pool);
  } else {
    DNNL_CALL(library, stream_create, &stream, library.engine(), dnnl_stream_default_flags);
  }
  return stream;
}

std::string runtime_suffix(const Library& library) {
  switch (library.version().cpu_runtime) {
    case DNNL_RUNTIME_SEQ: return ", sequential";
    case DNNL_RUNTIME_TBB: return ", TBB";
    case DNNL_RUNTIME_THREADPOOL: return ", threadpool";
    case DNNL_RUNTIME_SYCL: return ", SYCL";
    default: return "";
  }
}

}  // namespace benchrnn::onednn
