// The persistent kernels trust their tiling. These are the promises that they rely on.
#include <gtest/gtest.h>

// The module is built only with CUDA, and this file of it needs none.
#include "native/persistent/tiling.cpp"

namespace benchrnn::native {
namespace {

constexpr Chip kH100{132, 232448, true, true};
constexpr Chip kSmallAmpere{28, 101376, true, false};

void expect_covers_the_product(const Tiling& tiling) {
  const Recurrence& recurrence = tiling.recurrence;
  const int group_rows = tiling.tiles * tiling.tile_rows;
  // A block with no unit or no row would send nothing, and could fall behind the ring.
  EXPECT_EQ(tiling.group_blocks, divide_up(recurrence.units, tiling.block_units));
  EXPECT_EQ(tiling.groups, divide_up(recurrence.batch, group_rows));
  EXPECT_GE(tiling.column_warps * tiling.warp_fragments * kFragmentColumns,
            tiling.block_units * recurrence.sums_per_unit);
  EXPECT_GE(tiling.depth_warps * tiling.warp_slices * kSliceBytes,
            recurrence.depth * operand_bytes(recurrence.arithmetic));
  EXPECT_EQ(tiling.tile_rows % tiling.turn_rows, 0);
  EXPECT_GE(tiling.updating_threads, tiling.turn_rows * tiling.block_units);
}

void expect_fits(const Tiling& tiling, const Chip& chip) {
  EXPECT_LE(tiling.group_blocks * tiling.groups * tiling.recurrence.directions,
            chip.multiprocessors);
  EXPECT_LE(tiling.shared_bytes, chip.shared_bytes);
  EXPECT_LE(tiling.column_warps * tiling.depth_warps, kMultiplyingWarps);
  EXPECT_LE(tiling.updating_threads, kMostUpdatingThreads);
  EXPECT_LE(tiling.tile_rows,
            tiling.recurrence.arithmetic == Arithmetic::scalar_f32 ? 1 : kMostTileRows);
  EXPECT_TRUE(std::has_single_bit<unsigned>(tiling.depth_warps));
  EXPECT_TRUE(std::has_single_bit<unsigned>(tiling.ring_slots) && tiling.ring_slots >= 8);
  EXPECT_EQ((tiling.stages_offset | tiling.sums_offset | tiling.carried_offset) % 16, 0);
  EXPECT_TRUE(tiling.exchange == Exchange::grid ||
              (tiling.group_blocks == 1 && tiling.stages == tiling.tiles));
}

TEST(NativeTiling, EveryTilingCoversItsProductAndFitsItsChip) {
  size_t count = 0;
  for (const auto arithmetic : {Arithmetic::f16, Arithmetic::split_tf32, Arithmetic::scalar_f32}) {
    for (const int units : {1, 5, 17, 128, 129, 600, 1024, 1761}) {
      for (const int batch : {1, 3, 9, 64, 133, 1000}) {
        for (const auto& [sums, gates] : {std::pair{1, 1}, {3, 1}, {4, 1}, {1, 3}, {1, 4}}) {
          const Chip& chip = (units + batch) % 2 == 0 ? kH100 : kSmallAmpere;
          const Recurrence recurrence{arithmetic, batch % 3 == 0 ? 2 : 1, batch, units,
                                      sums,       gates * units};
          for (const Tiling& tiling : tilings(recurrence, chip)) {
            expect_covers_the_product(tiling);
            expect_fits(tiling, chip);
            ++count;
          }
        }
      }
    }
  }
  EXPECT_GT(count, 1000);
}

TEST(NativeTiling, WeightsLargerThanTheChipHaveNone) {
  EXPECT_FALSE(tilings({Arithmetic::f16, 1, 32, 1760, 3, 1760}, kH100).empty());
  EXPECT_TRUE(tilings({Arithmetic::tf32, 1, 32, 1760, 3, 1760}, kH100).empty());
}

TEST(NativeTiling, BlocksWaitForEachOtherOnlyUnderACooperativeLaunch) {
  Chip chip = kH100;
  chip.launches_cooperatively = false;
  const std::vector<Tiling> all = tilings({Arithmetic::f16, 1, 8, 64, 4, 64}, chip);
  ASSERT_FALSE(all.empty());
  for (const Tiling& tiling : all) EXPECT_EQ(tiling.exchange, Exchange::block);
}

}  // namespace
}  // namespace benchrnn::native
