// The two warpgroups that multiply. They know nothing of cells.
//
// The weights are the instruction's left matrix, and the tile's rows its right one. Lane 4 g + q of
// warp w gets the sums of columns 16 w + 2 g and the next of a panel.
#pragma once

#include "native/arithmetic.cuh"
#include "native/peers.cuh"
#include "native/warpgroup.cuh"
#include "native/wide/block.cuh"

namespace benchrnn::native::wide {

// Where a chunk's weights are, and whom to tell when they have been used.
struct Chunk {
  uint32_t weights;
  Mbarrier emptied;  // null for a resident one
};

// The chunks of a product in turn, over and over. Those that are streamed lie evenly among them.
class Chunks {
 public:
  __device__ explicit Chunks(const Block& block)
      : stage_(block.weights_stage()),
        count_(uniform(block.tiling.chunks)),
        streamed_(uniform(block.tiling.streamed_chunks)),
        bytes_(uniform(block.tiling.weights.bytes)),
        first_resident_(uniform(shared_address(block.tiling.residents_offset))) {}

  __device__ int restart() {
    resident_ = first_resident_;
    return count_;
  }

  __device__ Chunk next() {
    Chunk chunk{resident_};
    owed_ -= streamed_;
    if (owed_ >= 0) {
      resident_ += bytes_;
      return chunk;
    }
    owed_ += count_;
    chunk = {stage_.address(), stage_.emptied()};
    stage_.await_filled();
    stage_.advance();
    return chunk;
  }

 private:
  Stage stage_;
  int count_, streamed_, bytes_;
  uint32_t first_resident_, resident_ = 0;
  int owed_ = 0;
};

// A warpgroup has every other panel, kPanels in all.
template <class Math, int kRows, int kPanels>
class Multiplier {
  using Sums = float[kRows / 2];

 public:
  __device__ explicit Multiplier(const Block& block)
      : block_(block),
        tiling_(block.tiling),
        operand_(block.operand_stage()),
        chunks_(block),
        own_panel_(__shfl_sync(~0U, threadIdx.x / 128 * kPanelBytes, 0)),
        pairs_reciprocal_((1 << 16) / tiling_.block_pairs + 1) {}

  __device__ __forceinline__ void run() {
    Stage buffer = block_.sums_stage();
    block_.residents_loaded().wait(0);
#pragma unroll 1
    for (int64_t left = int64_t{block_.products()} * tiling_.tiles; left > 0; --left) {
      Sums sums[kPanels] = {};
      if constexpr (std::is_same_v<Math, SplitTf32>) {
        multiply_split(sums);
      } else {
        multiply(sums);
      }
      send_sums(sums, buffer);
      buffer.advance();
    }
  }

 private:
  __device__ static void release(Mbarrier barrier) {
    if (threadIdx.x % 32 == 0 && barrier.address != 0) barrier.arrive();
  }

  // A chunk is released while the next is multiplied.
  __device__ __forceinline__ void multiply(Sums (&sums)[kPanels]) {
    Mbarrier taken_operand{}, taken_weights{};
    int left = chunks_.restart();
    pin(sums);
#pragma unroll 1
    do {
      const Chunk chunk = chunks_.next();
      const uint64_t weights = tile_descriptor(chunk.weights + own_panel_);
      const uint64_t operand = tile_descriptor(operand_.address());
      operand_.await_filled();
      warpgroup_begin();
#pragma unroll
      for (int at = 0; at < kLineSlices * kPanels; ++at) {
        const int panel = at % kPanels, slice = at / kPanels;
        start_product<typename Math::Element, kRows>(
            sums[panel], weights + 2 * panel * kPanelBytes / 16 + 2 * slice, operand + 2 * slice,
            1);
      }
      warpgroup_commit();
      warpgroup_wait_for_all_but<1>();
      release(taken_operand), release(taken_weights);
      taken_operand = operand_.emptied(), taken_weights = chunk.emptied;
      operand_.advance();
    } while (--left > 0);
    warpgroup_wait_for_all_but<0>();
    pin(sums);
    release(taken_operand), release(taken_weights);
  }

  // The weights pass through registers to be split. The next are read while the tensor cores work.
  __device__ __forceinline__ void multiply_split(Sums (&sums)[kPanels]) {
    const int line = threadIdx.x % 128 / 32 * 16 + threadIdx.x % 16;
    const uint32_t own = in_register(own_panel_ + swizzled(line, threadIdx.x % 32 / 16));
    uint4 weights[kLineSlices];
    const auto read = [&](const Chunk& chunk, int panel) {
#pragma unroll
      for (int slice = 0; slice < kLineSlices; ++slice) {
        uint4& piece = weights[slice];
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(piece.x), "=r"(piece.y), "=r"(piece.z), "=r"(piece.w)
                     : "r"(chunk.weights + 2 * panel * kPanelBytes + (own ^ 32 * slice))
                     : "memory");
      }
    };
    int left = chunks_.restart();
    Chunk chunk = chunks_.next();
    read(chunk, 0);
#pragma unroll 1
    do {
      --left;
#pragma unroll
      for (int panel = 0; panel < kPanels; ++panel) {
        SplitProduct<kRows> product(weights);
        if (panel == 0) operand_.await_filled();
        product.start(operand_.address());
        if (panel + 1 == kPanels) {
          release(chunk.emptied);
          if (left > 0) chunk = chunks_.next();
        }
        if (panel + 1 < kPanels || left > 0) read(chunk, (panel + 1) % kPanels);
        product.add_to(sums[panel]);
      }
      release(operand_.emptied());
      operand_.advance();
    } while (left > 0);
  }

  __device__ __forceinline__ void send_sums(const Sums (&sums)[kPanels],
                                            const Stage& buffer) const {
    const int pairs = tiling_.block_pairs;
    const int first_column = threadIdx.x / 4 * 2;
    const uint32_t first =
        buffer.address() + block_.rank() * pairs * tiling_.sums_pitch + first_column * kSumBytes;
    buffer.await_emptied();
#pragma unroll
    for (int at = 0; at < kPanels * kRows / 8; ++at) {
      const int panel = at % kPanels, eight = at / kPanels, pair = 4 * eight + threadIdx.x % 4;
      const int across = 2 * panel * kPanelColumns;
      uint4 piece;
      memcpy(&piece, &sums[panel][4 * eight], sizeof piece);
      if (first_column + across >= tiling_.columns) continue;
      const int owner = pair * pairs_reciprocal_ >> 16;
      send(owner, first + (pair - owner * pairs) * tiling_.sums_pitch + across * kSumBytes,
           buffer.filled(), piece);
    }
    if (threadIdx.x == 0)
      buffer.filled().arrive(tiling_.blocks * block_.own_pairs() * tiling_.columns * kSumBytes);
  }

  const Block& block_;
  const Tiling& tiling_;
  Stage operand_;
  Chunks chunks_;
  uint32_t own_panel_;    // bytes into a chunk of weights
  int pairs_reciprocal_;  // with 16 bits of fraction
};

}  // namespace benchrnn::native::wide
