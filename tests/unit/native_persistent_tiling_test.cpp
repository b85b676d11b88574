// The persistent kernel trusts its tiling. These are the promises that it relies on.
#include <gtest/gtest.h>

// The module is built only with CUDA, and this file of it needs none.
#include "native/persistent/tiling.cpp"

namespace benchrnn::native::persistent {
namespace {

constexpr Chip kH100{132, 232448, true, true};
constexpr Chip kSmallAmpere{28, 101376, true, false};

void expect_covers_the_product(const Tiling& tiling) {
  const Recurrence& work = tiling.work;
  // A block with no unit or no row would send nothing, and could fall behind the ring.
  EXPECT_EQ(tiling.blocks, divide_up(work.units, tiling.block_units));
  EXPECT_EQ(tiling.groups, divide_up(work.batch, tiling.rows));
  EXPECT_GE(tiling.depth_warps * tiling.warp_slices * kSliceBytes,
            work.depth() * operand_bytes(work.arithmetic));
  EXPECT_EQ(tiling.share_bytes % (tiling.rows * tiling.run_bytes), 0);
  if (tiling.is_vector) {
    EXPECT_LE(tiling.run_bytes,
              tiling.depth_lanes() * kVectorTerms * operand_bytes(work.arithmetic));
  } else {
    EXPECT_GE(tiling.column_warps * tiling.warp_fragments * kFragmentColumns,
              tiling.block_units * work.sums_per_unit());
  }
}

void expect_fits(const Tiling& tiling, const Chip& chip) {
  const bool is_scalar = tiling.work.arithmetic == Arithmetic::scalar_f32;
  EXPECT_LE(tiling.blocks * tiling.groups * tiling.work.directions, chip.multiprocessors);
  EXPECT_LE(tiling.shared_bytes, chip.shared_bytes);
  EXPECT_LE(warps(tiling), kMultiplyingWarps);
  EXPECT_LE(tiling.rows * tiling.block_units,
            tiling.is_vector || is_scalar ? 32 : kMostUpdatingThreads);
  EXPECT_LE(tiling.rows, is_scalar && !tiling.is_vector ? 1 : kMostTileRows);
  EXPECT_TRUE(is_scalar || tiling.streamed_slices() == 0);
  EXPECT_TRUE(std::has_single_bit<unsigned>(tiling.depth_warps));
  EXPECT_TRUE(std::has_single_bit<unsigned>(tiling.ring_slots) && tiling.ring_slots >= 8);
  EXPECT_EQ((tiling.shares_offset | tiling.sums_offset) % 16, 0);
}

TEST(NativePersistentTiling, EveryTilingCoversItsProductAndFitsItsChip) {
  std::vector<Tiling> all;
  for (const auto arithmetic : {Arithmetic::f16, Arithmetic::split_tf32, Arithmetic::scalar_f32}) {
    for (const int units : {1, 5, 17, 128, 129, 600, 1024, 1761}) {
      for (const int batch : {1, 2, 3, 9, 64, 133, 1000}) {
        for (const int gates : {1, 3, 4}) {
          for (const benchrnn_pass pass : {BENCHRNN_FORWARD, BENCHRNN_BACKWARD}) {
            const Chip& chip = (units + batch) % 2 == 0 ? kH100 : kSmallAmpere;
            const Recurrence work{arithmetic, pass, gates, 1, units, batch, batch % 3 == 0 ? 2 : 1};
            for (const Tiling& tiling : tilings(work, chip)) {
              expect_covers_the_product(tiling);
              expect_fits(tiling, chip);
              all.push_back(tiling);
            }
          }
        }
      }
    }
  }
  EXPECT_GT(all.size(), 1000);
  EXPECT_TRUE(std::ranges::any_of(all, &Tiling::is_vector));
  EXPECT_TRUE(std::ranges::any_of(all, &Tiling::streamed_slices));
}

TEST(NativePersistentTiling, OnlyScalarF32TakesWeightsLargerThanTheChip) {
  EXPECT_FALSE(
      tilings({Arithmetic::scalar_f32, BENCHRNN_FORWARD, 4, 1, 2048, 1, 1}, kH100).empty());
  EXPECT_TRUE(tilings({Arithmetic::tf32, BENCHRNN_FORWARD, 4, 1, 2048, 1, 1}, kH100).empty());
}

TEST(NativePersistentTiling, BlocksWaitForEachOtherOnlyUnderACooperativeLaunch) {
  const Recurrence work{Arithmetic::f16, BENCHRNN_FORWARD, 4, 1, 64, 8, 1};
  Chip chip = kH100;
  EXPECT_FALSE(tilings(work, chip).empty());
  chip.launches_cooperatively = false;
  EXPECT_TRUE(tilings(work, chip).empty());
}

}  // namespace
}  // namespace benchrnn::native::persistent
