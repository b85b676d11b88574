// The cluster kernel trusts its tiling. These are the promises that it relies on.
#include <gtest/gtest.h>

#include <bit>

// The module is built only with CUDA, and this file of it needs none.
#include "native/cluster/tiling.cpp"

namespace benchrnn::native::cluster {
namespace {

constexpr Chip kH100{
    132, 232448, true, true, {0, 132, 66, 0, 30, 0, 0, 0, 15, 0, 0, 0, 0, 0, 0, 0, 7}};

void expect_covers_the_product(const Tiling& tiling) {
  const Work& work = tiling.work;
  const int units = tiling.blocks * tiling.block_units;
  const int gate_columns = work.gates * tiling.block_units;
  const int columns = tiling.column_warps * tiling.warp_fragments * kFragmentColumns;
  const int depth = is_forward(tiling) ? units + work.input_channels : gate_columns;
  EXPECT_GE(units, work.units);
  EXPECT_EQ(tiling.clusters, divide_up(work.batch, tiling.tiles * tiling.tile_rows));
  EXPECT_GE(columns, is_forward(tiling) ? gate_columns : units);
  EXPECT_GE(tiling.depth_warps * tiling.warp_slices * kSliceBytes,
            depth * operand_bytes(work.arithmetic));
  EXPECT_GE(shared_slices(tiling), 0);
  // A barrier counts the bytes that are sent, so no fragment may lack an owner.
  EXPECT_TRUE(tiling.odd_sums == 0 ||
              (columns == units && tiling.block_units % kFragmentColumns == 0));
  EXPECT_GE(kInputPieces * 16 * tiling.block_units / tiling.thread_units,
            work.input_channels * operand_bytes(work.arithmetic));
}

void expect_fits(const Tiling& tiling) {
  EXPECT_LE(tiling.shared_bytes, kH100.shared_bytes);
  EXPECT_LE(tiling.multiplying_warps(), kMultiplyingWarps);
  EXPECT_LE(tiling.updating_threads, kMostUpdatingThreads);
  EXPECT_LE(tiling.tile_rows, tiling.work.arithmetic == Arithmetic::scalar_f32 ? 1 : kMostTileRows);
  EXPECT_TRUE(tiling.thread_units == kWideUnits || tiling.tiles == 1);
  EXPECT_TRUE(std::has_single_bit<unsigned>(tiling.partials));
  EXPECT_EQ(
      (tiling.sums_offset | tiling.carried_offset | tiling.odd_sums | tiling.odd_operand) % 16, 0);
}

TEST(NativeClusterTiling, EveryTilingCoversItsProductAndFitsItsChip) {
  size_t count = 0;
  for (const auto arithmetic : {Arithmetic::f16, Arithmetic::split_tf32, Arithmetic::scalar_f32}) {
    for (const int units : {1, 17, 24, 96, 129, 256, 600}) {
      for (const int batch : {1, 9, 133, 2000}) {
        for (const auto& [pass, inputs] :
             {std::pair{BENCHRNN_FORWARD, 0}, {BENCHRNN_FORWARD, 64}, {BENCHRNN_BACKWARD, 0}}) {
          const int gates = inputs == 0 && units % 2 == 1 ? 3 : 4;
          const Work work{arithmetic,      pass,          gates, 1, units, inputs, batch,
                          1 + (batch % 3), units % 4 == 0};
          for (const Tiling& tiling : tilings(work, kH100)) {
            expect_covers_the_product(tiling);
            expect_fits(tiling);
            ++count;
          }
        }
      }
    }
  }
  EXPECT_GT(count, 1000);
}

TEST(NativeClusterTiling, AChipWithoutClustersHasNone) {
  const Work work{Arithmetic::f16, BENCHRNN_FORWARD, 4, 1, 64, 0, 8, 1, true};
  EXPECT_FALSE(tilings(work, kH100).empty());
  EXPECT_TRUE(tilings(work, {108, 166912, true, false}).empty());
}

}  // namespace
}  // namespace benchrnn::native::cluster
