#include "native/queues.hpp"

#include <algorithm>

#include "cuda/error.hpp"

namespace benchrnn::native {
namespace {

cudaStream_t make_stream() {
  cudaStream_t stream = nullptr;
  cuda::check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  return stream;
}

}  // namespace

Queue::Queue(const cuda::Device& device, bool is_first, Products products,
             const QueueScratch& scratch)
    : stream(is_first ? device.stream : make_stream()),
      gemm(device, stream, products, scratch.gemm_workspace),
      scratch(scratch),
      owns_stream_(!is_first) {
  cuda::check(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming), "creating an event");
}

Queue::~Queue() {
  cudaEventDestroy(event_);
  if (!owns_stream_) return;
  cudaStreamSynchronize(stream);  // a pass that failed may not have joined it
  cudaStreamDestroy(stream);
}

void Queue::follow(const Queue& other) const {
  cuda::check(cudaEventRecord(other.event_, other.stream), "recording an event");
  cuda::check(cudaStreamWaitEvent(stream, other.event_), "waiting for an event");
}

Queues::Queues(const cuda::Device& device, Products products,
               const std::vector<QueueScratch>& scratch) {
  for (const QueueScratch& each : scratch)
    queues_.emplace_back(device, queues_.empty(), products, each);
}

void Queues::fork(int64_t count) {
  for (int64_t index = 1; index < count; ++index) (*this)[index].follow(queues_.front());
}

void Queues::join(int64_t count) {
  for (int64_t index = 1; index < count; ++index) queues_.front().follow((*this)[index]);
}

void Queues::run(const std::vector<Task>& tasks, int64_t count) {
  count = std::min(count, std::ssize(tasks));
  fork(count);
  for (int64_t index = 0; const Task& task : tasks) task((*this)[index++ % count]);
  join(count);
}

}  // namespace benchrnn::native
