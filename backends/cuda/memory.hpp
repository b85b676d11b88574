// The device memory of one case: every buffer is poisoned, and guarded at both ends.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "cuda/device.hpp"

namespace benchrnn::cuda {

enum class Contents : uint8_t { weights, other };

class Memory {
 public:
  explicit Memory(const Device& device);
  Memory(const Memory&) = delete;
  ~Memory();

  // Aligned to 256 bytes. It lasts as long as this object.
  std::byte* allocate(std::string name, size_t bytes, Contents contents = Contents::other);

  // Fills every buffer and guard with a pattern that is NaN in f32, f16 and bf16.
  void poison() const;

  // Throws if anything has written to a guard since poison().
  void verify_guards() const;

  // Empties the L2 cache of the weights, or of everything.
  void evict(benchrnn_cache cache);

 private:
  struct Release {
    cudaStream_t stream;
    void operator()(std::byte* block) const { cudaFreeAsync(block, stream); }
  };
  using Block = std::unique_ptr<std::byte, Release>;

  struct Buffer {
    std::string name;
    size_t bytes;
    Contents contents;
    Block block;  // guard, bytes, guard
  };

  [[nodiscard]] Block make_block(size_t bytes) const;

  const Device& device_;
  std::vector<Buffer> buffers_;
  Block eviction_block_{nullptr, Release{}};
};

}  // namespace benchrnn::cuda
