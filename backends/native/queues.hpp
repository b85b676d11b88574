// The streams on which a pass runs independent work side by side.
#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "native/buffers.hpp"

namespace benchrnn::native {

// A stream, with the scratch that work on it may use.
class Queue {
 public:
  // The first queue is the device's own stream.
  Queue(const cuda::Device& device, bool is_first, Products products, const QueueScratch& scratch);
  Queue(const Queue&) = delete;
  ~Queue();

  // Later work here waits for all that `other` has been given so far.
  void follow(const Queue& other) const;

  cudaStream_t stream;
  Gemm gemm;
  QueueScratch scratch;

 private:
  bool owns_stream_;
  cudaEvent_t event_ = nullptr;
};

using Task = std::function<void(Queue&)>;

class Queues {
 public:
  Queues(const cuda::Device& device, Products products, const std::vector<QueueScratch>& scratch);

  Queue& operator[](int64_t index) { return queues_.at(static_cast<size_t>(index)); }

  // fork() makes that many queues wait for the first one, and join() makes it wait for them.
  void fork(int64_t count);
  void join(int64_t count);

  // Spreads the tasks over that many queues, between a fork() and a join().
  void run(const std::vector<Task>& tasks, int64_t count);

 private:
  std::deque<Queue> queues_;
};

}  // namespace benchrnn::native
