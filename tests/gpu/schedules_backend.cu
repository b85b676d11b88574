// A backend that runs many of the native kernels' schedules of a problem, not only the chosen ones.
// It appends a line of JSON for each to the file $SCHEDULES, with its time and how far its results
// are from the stepwise ones. scripts/benchmarks/gpu_fit.py fits the estimates to these lines.
//
//     SCHEDULES=out.jsonl benchrnn --engine=gpu --backend=schedules --mode=R --flags=O PROBLEM
//
// With $SCHEDULES_MOST=N it takes N of each family: the N with the best estimates or, if N is
// negative, a sample of all.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <iomanip>
#include <map>
#include <numeric>
#include <random>
#include <span>
#include <sstream>

#include "cuda/copy.hpp"
#include "cuda/problem.hpp"
#include "cuda/view.cuh"
#include "native/layouts.hpp"
#include "native/stack.hpp"

namespace benchrnn::native {
namespace {

// The squares of the difference, and of what is expected.
__global__ void add_squares(View actual, View expected, float* squares) {
  float sums[2] = {};
  const int64_t lines = actual.dims[0] * actual.dims[1];
  for (int64_t line = blockIdx.x; line < lines; line += gridDim.x) {
    for (int column = threadIdx.x; column < actual.dims[2]; column += blockDim.x) {
      const int64_t outer = line / actual.dims[1], row = line % actual.dims[1];
      const float wanted = cuda::read(expected, outer, row, column);
      const float error = cuda::read(actual, outer, row, column) - wanted;
      sums[0] += error * error;
      sums[1] += wanted * wanted;
    }
  }
  for (int at = 0; at < 2; ++at) {
    for (int distance = 16; distance > 0; distance /= 2)
      sums[at] += __shfl_xor_sync(~0U, sums[at], distance);
    if (threadIdx.x % 32 == 0) atomicAdd(squares + at, sums[at]);
  }
}

class Line {
 public:
  Line& operator()(const char* name, const auto& value) {
    text_ << (text_.tellp() == 0 ? "{\"" : ", \"") << name << "\": " << value;
    return *this;
  }
  void append_to(const char* path) const {
    std::ofstream(path, std::ios::app) << text_.str() << "}\n";
  }

 private:
  std::ostringstream text_;
};

#define FIELD(owner, name) (#name, static_cast<int64_t>((owner).name))

void add_fields(Line& line, const Schedule& schedule) {
  line("family", '"' + family_of(schedule) + '"')("takes_input", schedule.takes_input())
      FIELD(schedule, sweep_steps) FIELD(schedule, nanoseconds);
  if (const auto* tiling = schedule.as<cluster::Tiling>()) {
    line FIELD(tiling->work, arithmetic) FIELD(*tiling, blocks) FIELD(*tiling, block_units)
        FIELD(*tiling, clusters) FIELD(*tiling, tiles) FIELD(*tiling, tile_rows)
            FIELD(*tiling, thread_units) FIELD(*tiling, warp_fragments) FIELD(*tiling, column_warps)
                FIELD(*tiling, depth_warps) FIELD(*tiling, warp_slices);
  }
  if (const auto* tiling = schedule.as<fused::Tiling>()) {
    line FIELD(tiling->first, rows) FIELD(tiling->first, columns) FIELD(tiling->first, tiles)
        FIELD(tiling->first, chunks) FIELD(*tiling, has_residents) FIELD(*tiling, input_chunks)
            FIELD(*tiling, row_tiles) FIELD(*tiling, stages) FIELD(*tiling, lead)
                FIELD(*tiling, cluster_blocks);
  }
  if (const auto* tiling = schedule.as<wide::Tiling>()) {
    line FIELD(*tiling, blocks) FIELD(*tiling, panels) FIELD(*tiling, clusters)
        FIELD(*tiling, groups) FIELD(*tiling, tiles) FIELD(*tiling, tile_rows)
            FIELD(*tiling, chunks) FIELD(*tiling, streamed_chunks) FIELD(*tiling, operand.count);
  }
  if (const auto* tiling = schedule.as<persistent::Tiling>()) {
    line FIELD(tiling->work, arithmetic) FIELD(*tiling, block_units) FIELD(*tiling, groups)
        FIELD(*tiling, rows) FIELD(*tiling, warp_fragments) FIELD(*tiling, warp_slices)
            FIELD(*tiling, shared_slices);
  }
}

// The object's bytes, as a JSON string.
std::string hex_of(const auto& object) {
  std::ostringstream text;
  for (const std::byte byte : std::as_bytes(std::span(&object, 1)))
    text << std::hex << std::setw(2) << std::setfill('0') << std::to_integer<int>(byte);
  return '"' + text.str() + '"';
}

// The places of those to run.
std::vector<size_t> select(const std::vector<Schedule>& all) {
  const char* setting = std::getenv("SCHEDULES_MOST");
  const int most = setting != nullptr ? std::stoi(setting) : 1;
  std::vector<size_t> places(all.size());
  std::iota(places.begin(), places.end(), 0);
  std::ranges::stable_sort(places, {}, [&](size_t place) { return all[place].nanoseconds; });
  const double slowest = most < 0 ? HUGE_VAL : 2.5 * all[places.front()].nanoseconds;
  if (most < 0) std::ranges::shuffle(places, std::mt19937(all.size()));
  std::map<std::string, int> taken;
  std::erase_if(places, [&](size_t place) {
    return taken[family_of(all[place])]++ >= std::abs(most) || all[place].nanoseconds > slowest;
  });
  return places;
}

class Backend {
 public:
  static constexpr uint32_t kFeatures = BENCHRNN_JOINED_STACKS | BENCHRNN_NO_BIAS;

  static std::string describe(const benchrnn_device&) { return "the native kernels' schedules"; }

  Backend(benchrnn_problem& problem, const benchrnn_host&, benchrnn_plan& plan)
      : context_(settled(problem)), chip_(chip_of(context_.device)), shared_(problem) {
    name_implementation(plan, "schedules");
    plan.execution = problem.execution;
    shared_.device_pointers = 1;
    const cuda::Mirrors& tensors = context_.mirrors;
    results_ = {tensors.sequence(is_backward() ? BENCHRNN_DIFF_SRC_LAYER : BENCHRNN_DST_LAYER),
                tensors.part(is_backward() ? BENCHRNN_DIFF_SRC_ITER : BENCHRNN_DST_ITER, 0, 0)};
    std::erase_if(results_, [](const View& view) { return !view; });
    for (const View& result : results_) {
      const auto [outer, rows, columns] = result.dims;
      expected_.push_back(cuda::dense_view(
          context_.memory.allocate("expected", outer * rows * columns * sizeof(float)),
          BENCHRNN_F32, outer, rows, columns));
    }
    squares_ = reinterpret_cast<float*>(context_.memory.allocate("squares", 2 * sizeof(float)));
  }

  void load(void* const* data) { context_.load(data); }
  void store() { context_.store(); }

  void run(benchrnn_pass pass, double&) {
    if (is_backward() != (pass == BENCHRNN_BACKWARD)) return;
    const std::vector<Schedule> all = schedules(shared_, pass, chip_);
    Implementation implementation{.products = fastest_products(shared_, chip_),
                                  .forward = schedules(shared_, BENCHRNN_FORWARD, chip_).front(),
                                  .backward = all.front()};
    measure(implementation, pass, 1);
    for (size_t at = 0; at < results_.size(); ++at)
      cuda::copy(expected_[at], results_[at], {}, context_.device.stream);
    implementation.forward = implementations(shared_, chip_).front().forward;
    for (const size_t place : select(all)) {
      const Schedule& schedule = all[place];
      (is_backward() ? implementation.backward : implementation.forward) = schedule;
      Line line;
      line FIELD(shared_, cell) FIELD(shared_, purpose) FIELD(shared_, direction)
          FIELD(shared_, math) FIELD(shared_, execution) FIELD(shared_, layers)
              FIELD(shared_, steps) FIELD(shared_, batch) FIELD(shared_, input_channels)
                  FIELD(shared_, hidden_channels) FIELD(shared_, output_channels)
                      FIELD(shared_.tensors[BENCHRNN_SRC_LAYER], type);
      add_fields(line, schedule);
      line("problem", hex_of(shared_))("chip", hex_of(chip_))("place", place);
      try {
        line("ms", measure(implementation, pass, 3));
      } catch (const BackendError& error) {
        line("failure", '"' + std::string(error.what()) + '"').append_to(std::getenv("SCHEDULES"));
        throw;
      }
      line("bytes", bytes_)("error", relative_error()).append_to(std::getenv("SCHEDULES"));
    }
  }

 private:
  static const benchrnn_problem& settled(benchrnn_problem& problem) {
    if (std::getenv("SCHEDULES") == nullptr)
      throw BackendError(BENCHRNN_FAILED, "set SCHEDULES to the file to append to");
    require_support(problem);
    choose_layouts(problem);
    return problem;
  }

  bool is_backward() const { return shared_.purpose == BENCHRNN_GRADIENTS; }

  // The least time, in ms.
  double measure(const Implementation& implementation, benchrnn_pass pass, int runs) {
    void* data[BENCHRNN_TENSOR_COUNT];
    for (int id = 0; id < BENCHRNN_TENSOR_COUNT; ++id)
      data[id] = context_.mirrors.data(static_cast<benchrnn_tensor_id>(id));
    for (const View& result : results_) cuda::copy(result, {}, {}, context_.device.stream);
    cuda::DeviceContext own(shared_);
    Stack stack(own, implementation);
    bytes_ = stack.buffers().workspace_bytes + stack.buffers().scratch_bytes;
    own.load(data);
    stack.load_constants();
    double seconds = 1e9;
    for (int run = 0; run < runs; ++run) {
      double time = own.time(BENCHRNN_FORWARD, [&] { stack.forward(); });
      if (pass == BENCHRNN_BACKWARD) time = own.time(pass, [&] { stack.backward(); });
      seconds = std::min(seconds, time);
    }
    own.store();
    return seconds * 1e3;
  }

  // JSON has no NaN.
  double relative_error() const {
    const cudaStream_t stream = context_.device.stream;
    double worst = 0;
    for (size_t at = 0; at < results_.size(); ++at) {
      float squares[2];
      cudaMemsetAsync(squares_, 0, sizeof squares, stream);
      add_squares<<<1024, 128, 0, stream>>>(results_[at], expected_[at], squares_);
      cudaMemcpyAsync(squares, squares_, sizeof squares, cudaMemcpyDeviceToHost, stream);
      cuda::check(cudaStreamSynchronize(stream), "comparing the results");
      const double error = squares[0] == 0 ? 0 : std::sqrt(squares[0] / squares[1]);
      worst = std::max(worst, std::isfinite(error) ? error : 1e9);
    }
    return worst;
  }

  cuda::DeviceContext context_;
  Chip chip_;
  benchrnn_problem shared_;  // on the context's tensors
  std::vector<View> results_, expected_;
  float* squares_;
  uint64_t bytes_ = 0;
};

}  // namespace
}  // namespace benchrnn::native

const benchrnn_backend* benchrnn_backend_entry() {
  return benchrnn::module<benchrnn::native::Backend>("schedules");
}
