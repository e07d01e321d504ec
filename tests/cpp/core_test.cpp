#include <gtest/gtest.h>

#include <atomic>
#include <memory>
#include <vector>

#include "core/parallel.h"
#include "core/tensor.h"

namespace sampan {
namespace {

TEST(SmallVector, KeepsItsElementsWhenItLeavesItsInlineRoom) {
  const auto shared = std::make_shared<int>(7);
  {
    SmallVector<std::shared_ptr<int>, 2> items = {shared};
    // The argument lives in the buffer that growing frees.
    for (int i = 0; i < 9; ++i) items.push_back(items[0]);
    const auto copy = items;
    const auto moved = std::move(items);
    EXPECT_EQ(moved, copy);
    EXPECT_EQ(shared.use_count(), 21);
  }
  EXPECT_EQ(shared.use_count(), 1);
}

TEST(Shape, BroadcastsUnknownLengths) {
  EXPECT_EQ(broadcast_shapes({kUnknown, 1, kUnknown}, {1, kUnknown, 4}), Shape({kUnknown, kUnknown, 4}));
  EXPECT_THROW(broadcast_shapes({kUnknown, 2}, {3}), Error);
}

TEST(Shape, RefusesASizePast64BitsEvenWithAZero) {
  EXPECT_THROW(product(Shape{int64_t{1} << 40, 0, int64_t{1} << 40}), Error);
}

TEST(Shape, ReshapesAViewOnlyWhereItsStridesAllow) {
  EXPECT_EQ(reshaped_strides({2, 6}, {20, 2}, {2, 3, 2}), Ints({20, 4, 2}));
  EXPECT_EQ(reshaped_strides({2, 6}, {12, 2}, {3, 4}), Ints({8, 2}));
  EXPECT_FALSE(reshaped_strides({2, 6}, {20, 2}, {12}));
}

TEST(Parallel, CoversEachItemOnceAndNests) {
  set_num_threads(3);
  std::vector<std::atomic<int>> visits(100);
  parallel_for(10, 1, [&](int64_t begin, int64_t end) {
    parallel_for((end - begin) * 10, 1, [&](int64_t first, int64_t last) {
      for (int64_t i = first; i < last; ++i) ++visits[begin * 10 + i];
    });
  });
  for (const auto& count : visits) EXPECT_EQ(count, 1);
}

TEST(Parallel, PassesOnAnExceptionFromAnotherThread) {
  set_num_threads(2);
  EXPECT_THROW(parallel_for(2, 1, [](int64_t begin, int64_t) { require(begin == 0, "late"); }), Error);
}

}  // namespace
}  // namespace sampan
