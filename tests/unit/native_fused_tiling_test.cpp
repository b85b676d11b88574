// The fused kernel trusts its tiling. These are the promises that it relies on.
#include <gtest/gtest.h>

// The module is built only with CUDA, and this file of it needs none.
#include "native/fused/tiling.cpp"

namespace benchrnn::native::fused {
namespace {

constexpr Chip kH100{132, 232448, true, true, {0, 132, 66}};

void expect_covers_the_products(const Tiling& tiling) {
  const auto& [work, first, second] = std::tie(tiling.work, tiling.first, tiling.second);
  EXPECT_GE(first.column_tiles * first.columns / kSlots, work.units);
  EXPECT_EQ(tiling.row_tiles, divide_up(work.batch, first.rows));
  EXPECT_GE(tiling.input_chunks * kChunkBytes, work.input_channels * work.element_bytes);
  EXPECT_GE((first.chunks - tiling.input_chunks) * kChunkBytes,
            work.state_channels * work.element_bytes);
  EXPECT_EQ((first.chunks | tiling.input_chunks) % stage_chunks(first.columns), 0);
  if (work.second == Second::none) return;
  EXPECT_GE(second.chunks * kChunkBytes, work.units * work.element_bytes);
  EXPECT_EQ(second.chunks % stage_chunks(second.columns), 0);
  EXPECT_GE(second.column_tiles * second.columns, work.state_channels);
  EXPECT_GE(second.tiles / second.column_tiles * second.rows, first.rows);
}

void expect_fits(const Tiling& tiling) {
  // Blocks wait for each other, so all must be resident.
  EXPECT_LE(tiling.first.tiles * tiling.launch_row_tiles, kH100.multiprocessors);
  EXPECT_EQ((tiling.row_tiles | tiling.launch_row_tiles) % tiling.cluster_blocks, 0);
  EXPECT_LE(tiling.second.tiles, tiling.first.tiles);
  EXPECT_LE(tiling.shared_bytes, kH100.shared_bytes);
  EXPECT_LE(tiling.first.rows, tiling.warpgroups * kWarpgroupRows);
  EXPECT_LE(tiling.warpgroups, 2);
  EXPECT_EQ(
      (tiling.stage_bytes | tiling.first.resident_offset | tiling.second.resident_offset) % 1024,
      0);
  // A warpgroup reads 64 rows of a stage's last chunk, however few the tile has.
  for (const Product& product : {tiling.first, tiling.second}) {
    const int last = ((tiling.stages - 1) * tiling.stage_bytes) +
                     ((stage_chunks(product.columns) - 1) * product.rows * kChunkBytes);
    EXPECT_LE(last + (tiling.warpgroups * kWarpgroupRows * kChunkBytes), tiling.shared_bytes);
  }
}

TEST(NativeFusedTiling, EveryTilingCoversItsProductsAndFitsItsChip) {
  size_t count = 0;
  for (const int bytes : {1, 2, 4}) {
    for (const int units : {1, 17, 384, 1150, 2048, 8000}) {
      for (const int batch : {1, 9, 65, 130, 896, 20000}) {
        for (const Second second : {Second::none, Second::candidate, Second::projection}) {
          const int state = second == Second::projection ? (units / 3) + 1 : units;
          const Work work{BENCHRNN_F16, bytes, second, batch, batch % 2 * 100, state, units};
          for (const Tiling& tiling : tilings(work, kH100)) {
            expect_covers_the_products(tiling);
            expect_fits(tiling);
            ++count;
          }
        }
      }
    }
  }
  EXPECT_GT(count, 500);
}

TEST(NativeFusedTiling, BlocksWaitForEachOtherOnlyUnderACooperativeLaunch) {
  const Work work{BENCHRNN_F16, 2, Second::none, 128, 64, 64, 64};
  EXPECT_FALSE(tilings(work, kH100).empty());
  EXPECT_TRUE(tilings(work, {132, 232448, false, true, kH100.clusters}).empty());
}

}  // namespace
}  // namespace benchrnn::native::fused
