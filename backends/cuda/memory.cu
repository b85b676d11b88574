#include "cuda/memory.hpp"

#include <algorithm>

#include "cuda/error.hpp"

namespace benchrnn::cuda {
namespace {

constexpr size_t kGuardBytes = 4096;
constexpr uint32_t kPoison = 0xFFA5FFA5;
constexpr int kThreads = 256;

size_t vectors_with_guards(size_t bytes) {
  return (bytes + 2 * kGuardBytes + sizeof(uint4) - 1) / sizeof(uint4);
}

unsigned blocks_for(size_t vectors) { return std::min<size_t>(vectors / kThreads + 1, 4096); }

__global__ void fill_with_poison(uint4* data, size_t count) {
  for (size_t i = blockIdx.x * kThreads + threadIdx.x; i < count; i += gridDim.x * kThreads) {
    data[i] = {kPoison, kPoison, kPoison, kPoison};
  }
}

// Block 0 inspects the guard before the buffer, and block 1 the guard after it.
__global__ void inspect_guards(const uint8_t* block, size_t bytes, uint8_t* damaged) {
  const size_t first = blockIdx.x * (kGuardBytes + bytes);
  bool differs = false;
  for (size_t i = first + threadIdx.x; i < first + kGuardBytes; i += kThreads) {
    differs |= block[i] != static_cast<uint8_t>(kPoison >> (i % 4 * 8));
  }
  const bool any = __syncthreads_or(differs);
  if (threadIdx.x == 0) damaged[blockIdx.x] = any;
}

// Reads, because dirty lines would be written back inside the timed region.
__global__ void read_into_cache(const uint4* data, size_t count) {
  for (size_t i = blockIdx.x * kThreads + threadIdx.x; i < count; i += gridDim.x * kThreads) {
    asm volatile("{ .reg .b32 a, b, c, d; ld.volatile.global.v4.b32 {a, b, c, d}, [%0]; }"
                 :
                 : "l"(data + i));
  }
}

void touch(const std::byte* data, size_t vectors, cudaStream_t stream) {
  read_into_cache<<<blocks_for(vectors), kThreads, 0, stream>>>(
      reinterpret_cast<const uint4*>(data), vectors);
  check_launch("evicting the cache");
}

int live_cases = 0;

}  // namespace

Memory::Memory(const Device& device) : device_(device) { ++live_cases; }

// Other processes may share the GPU, so only enough for small cases outlives the last case.
Memory::~Memory() {
  constexpr size_t kKeptBytes = size_t{256} << 20;
  buffers_.clear();
  eviction_block_.reset();
  if (--live_cases > 0) return;
  cudaStreamSynchronize(device_.stream);
  cudaMemPoolTrimTo(device_.pool, kKeptBytes);
}

Memory::Block Memory::make_block(size_t bytes) const {
  void* block = nullptr;
  check(cudaMallocFromPoolAsync(&block, bytes, device_.pool, device_.stream),
        ("allocating " + std::to_string(bytes) + " bytes on the GPU").c_str());
  return {static_cast<std::byte*>(block), Release{device_.stream}};
}

std::byte* Memory::allocate(std::string name, size_t bytes, Contents contents) {
  buffers_.push_back(
      {std::move(name), bytes, contents, make_block(vectors_with_guards(bytes) * sizeof(uint4))});
  return buffers_.back().block.get() + kGuardBytes;
}

void Memory::poison() const {
  for (const Buffer& buffer : buffers_) {
    const size_t vectors = vectors_with_guards(buffer.bytes);
    fill_with_poison<<<blocks_for(vectors), kThreads, 0, device_.stream>>>(
        reinterpret_cast<uint4*>(buffer.block.get()), vectors);
  }
  check_launch("poisoning");
}

void Memory::verify_guards() const {
  std::vector<uint8_t> damaged(2 * buffers_.size());
  const Block flags = make_block(damaged.size());
  for (size_t i = 0; i < buffers_.size(); ++i) {
    inspect_guards<<<2, kThreads, 0, device_.stream>>>(
        reinterpret_cast<const uint8_t*>(buffers_[i].block.get()), buffers_[i].bytes,
        reinterpret_cast<uint8_t*>(flags.get()) + 2 * i);
  }
  check_launch("inspecting the guards");
  check(cudaMemcpyAsync(damaged.data(), flags.get(), damaged.size(), cudaMemcpyDeviceToHost,
                        device_.stream),
        "reading the guards");
  check(cudaStreamSynchronize(device_.stream), "reading the guards");
  for (size_t i = 0; i < damaged.size(); ++i) {
    if (damaged[i] == 0) continue;
    throw BackendError(BENCHRNN_FAILED, std::string("a write ") +
                                            (i % 2 == 0 ? "before the start" : "past the end") +
                                            " of " + buffers_[i / 2].name + " on the GPU");
  }
}

void Memory::evict(benchrnn_cache cache) {
  if (cache == BENCHRNN_WARM) return;
  const size_t bytes = size_t{4} * device_.properties.l2CacheSize;
  if (!eviction_block_) eviction_block_ = make_block(bytes);
  touch(eviction_block_.get(), bytes / sizeof(uint4), device_.stream);
  for (const Buffer& buffer : buffers_) {
    if (cache == BENCHRNN_COLD_WEIGHTS && buffer.contents != Contents::weights) {
      touch(buffer.block.get(), vectors_with_guards(buffer.bytes), device_.stream);
    }
  }
}

}  // namespace benchrnn::cuda
