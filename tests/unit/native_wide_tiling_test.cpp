// The wide kernel trusts its tiling. These are the promises that it relies on.
#include <gtest/gtest.h>

// The module is built only with CUDA, and this file of it needs none.
#include "native/wide/tiling.cpp"

namespace benchrnn::native::wide {
namespace {

constexpr Chip kH100{132, 232448, true, true, {0, 132, 66, 39, 30, 22, 17, 15, 15}};

void expect_covers_the_product(const Tiling& tiling) {
  const Recurrence& work = tiling.work;
  const int unit_columns = work.pass == BENCHRNN_FORWARD ? work.gates : 1;
  EXPECT_GE(tiling.clusters * tiling.cluster_units, work.units);
  EXPECT_GE(tiling.columns, unit_columns * tiling.cluster_units);
  EXPECT_LE(tiling.columns, tiling.panels * kPanelColumns);
  EXPECT_GE(tiling.blocks * tiling.chunks * kChunkBytes,
            work.gates / unit_columns * work.units * operand_bytes(work.arithmetic));
  EXPECT_GE(tiling.groups * tiling.tiles * tiling.tile_rows, work.batch);
  EXPECT_GE(2 * tiling.blocks * tiling.block_pairs, tiling.tile_rows);
}

void expect_fits(const Tiling& tiling) {
  // Blocks wait for each other, so all must be resident.
  EXPECT_LE(tiling.work.directions * tiling.groups * tiling.clusters,
            kH100.clusters.at(tiling.blocks));
  EXPECT_LE(tiling.shared_bytes, kH100.shared_bytes);
  EXPECT_GE(tiling.turn_pairs, 1);
  EXPECT_LE(tiling.turn_pairs * tiling.cluster_units, kMostUpdatingThreads);
  EXPECT_EQ((tiling.operand.bytes | tiling.weights.offset | tiling.residents_offset) % 1024, 0);
  // A stage is released only when the next has been taken.
  EXPECT_GE(tiling.operand.count, std::min(2, tiling.chunks));
  EXPECT_GE(tiling.weights.count, std::min(2, tiling.streamed_chunks));
  EXPECT_LE(std::max(tiling.operand.count, tiling.weights.count), kMostStages);
}

TEST(NativeWideTiling, EveryTilingCoversItsProductAndFitsItsChip) {
  size_t count = 0, streamed = 0;
  for (const Arithmetic arithmetic : {Arithmetic::f16, Arithmetic::split_tf32}) {
    for (const benchrnn_pass pass : {BENCHRNN_FORWARD, BENCHRNN_BACKWARD}) {
      for (const int units : {1, 17, 384, 1150, 2048, 8000}) {
        for (const int batch : {1, 9, 65, 130, 896, 20000}) {
          const int gates = batch % 2 == 0 ? 4 : 3, products = batch == 9 ? 2 : 1;
          for (const Tiling& tiling :
               tilings({arithmetic, pass, gates, products, units, batch, 1 + (units % 2)}, kH100)) {
            expect_covers_the_product(tiling);
            expect_fits(tiling);
            ++count;
            streamed += tiling.streamed_chunks > 0 ? 1 : 0;
          }
        }
      }
    }
  }
  EXPECT_GT(count, 1000);
  EXPECT_GT(streamed, 100);
}

TEST(NativeWideTiling, BlocksWaitForEachOtherOnlyUnderACooperativeLaunch) {
  const Recurrence work{Arithmetic::f16, BENCHRNN_FORWARD, 4, 1, 512, 32, 1};
  Chip chip = kH100;
  EXPECT_FALSE(tilings(work, chip).empty());
  chip.launches_cooperatively = false;
  EXPECT_TRUE(tilings(work, chip).empty());
}

}  // namespace
}  // namespace benchrnn::native::wide
