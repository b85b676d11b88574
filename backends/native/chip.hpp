// What the choice of kernels needs to know of a GPU. No CUDA is needed to include this.
#pragma once

#include <array>

#ifdef __CUDACC__
#define BENCHRNN_EVERYWHERE __host__ __device__
#else
#define BENCHRNN_EVERYWHERE
#endif

namespace benchrnn::native {

constexpr int kMostClusterBlocks = 16;
using ClusterCounts = std::array<int, kMostClusterBlocks + 1>;

struct Chip {
  int multiprocessors;
  int shared_bytes;  // for one block
  bool launches_cooperatively;
  bool is_hopper;
  ClusterCounts clusters{};  // that run at once, by their number of blocks
};

constexpr int divide_up(int value, int divisor) { return ((value - 1) / divisor) + 1; }
constexpr int round_up(int value, int multiple) { return divide_up(value, multiple) * multiple; }

}  // namespace benchrnn::native
