#include <warpcheck/gtest.hpp>

CUDA_TEST(Consumer, Passes) { EXPECT_EQ(1 + 1, 2); }
