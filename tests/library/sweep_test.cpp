// Sweeps need no device, so these bodies only pretend to launch. Built without nvcc, as a user's may be.
#include <algorithm>
#include <set>

#include <warpcheck/gtest.hpp>
#include <warpcheck/primes.hpp>

#include "support.hpp"

namespace {

using wc::index_t;
using Case = const wc::sweep_case&;
using Predicate = std::function<bool(Case)>;

CUDA_TEST(WithoutNvcc, IsTheHostTestAlone) {
  EXPECT_EQ(testing::UnitTest::GetInstance()->current_test_suite()->total_test_count(), 1);
}

TEST(Primes, AgreeWithTrialDivision) {
  std::optional<index_t> lower;
  for (index_t number = -2; number < 3000; ++number) {
    bool is_prime = number >= 2;
    for (index_t divisor = 2; divisor < number; ++divisor) is_prime = is_prime && number % divisor != 0;
    ASSERT_EQ(wc::is_prime(number), is_prime) << number;
    ASSERT_EQ(wc::next_lower_prime(number), lower) << number;
    if (is_prime) lower = number;
  }
  EXPECT_FALSE(wc::is_prime(3825123056546413051));  // Fools the first nine witnesses.
  EXPECT_EQ(wc::next_lower_prime(INT64_MAX), INT64_MAX - 24);
  EXPECT_EQ(wc::prime_in_range(24, 29), 29);
  EXPECT_EQ(wc::prime_in_range(24, 28), std::nullopt);
  EXPECT_EQ(wc::prime_in_range(INT64_MAX - 3, INT64_MAX), std::nullopt);
}

TEST(Primes, LargestFitAndCannotGrow) {
  const wc::dims most{1024, 1024, 4};
  for (int dimensions = 1; dimensions <= 3; ++dimensions) {
    for (index_t limit = 0; limit < 1100; ++limit) {
      const std::optional<wc::dims> found = wc::largest_primes(dimensions, limit, most);
      ASSERT_EQ(found.has_value(), limit >= 1 << dimensions) << limit;
      if (!found) continue;
      const index_t product = found->x * found->y * found->z;
      ASSERT_LE(product, limit);
      for (int axis = 0; axis < dimensions; ++axis) {
        const auto member = std::array{&wc::dims::x, &wc::dims::y, &wc::dims::z}[axis];
        const index_t prime = (*found).*member;
        ASSERT_TRUE(wc::is_prime(prime) && prime <= most.*member);
        ASSERT_FALSE(wc::prime_in_range(prime + 1, std::min(most.*member, limit / (product / prime))));
      }
    }
  }
  EXPECT_EQ(wc::largest_primes(2, 1024), wc::dims(31, 31));
  EXPECT_TRUE(wc::largest_primes(3, INT64_MAX));
}

bool has_case(const wc::sweep& sweep, const Predicate& wanted) {
  const std::vector<wc::sweep_case> cases = sweep.cases();
  return std::any_of(cases.begin(), cases.end(), wanted);
}

TEST(Sweep, HasTheAwkwardSizes) {
  std::set<index_t> sizes;
  for (Case c : wc::sweep().block(128).tile(500).cases()) sizes.insert(c.size.x);
  for (const index_t n : {0, 1, 7, 12, 31, 33, 127, 128, 129, 499, 501, 1001, 65535, 65536, 262139}) {
    EXPECT_EQ(sizes.count(n), 1U) << n;
  }
  for (const int dimensions : {1, 2, 3}) {
    const Predicate is_huge = [](Case c) { return c.count() > INT32_MAX + index_t{1}; };
    EXPECT_FALSE(has_case(wc::sweep(dimensions), is_huge));
    EXPECT_TRUE(has_case(wc::sweep(dimensions).huge_sizes(), is_huge));
  }
  EXPECT_TRUE(has_case(wc::sweep(2), [](Case c) { return c.size.y == 65535; }));
  EXPECT_TRUE(has_case(wc::sweep(2).any_block(), [](Case c) { return c.size.y == 65536; }));
}

TEST(Sweep, KeepsToLimitsConstraintsAndBudgets) {
  const wc::shape_limits limits{{100, 100, 100}, {1024, 1024, 64}, 48};
  wc::sweep sweep(3);
  sweep.any_block().within(limits).max_cases(70).max_elements(5000).where(
      [](Case c) { return c.size.x != 1; });
  EXPECT_EQ(sweep.cases().size(), 70U);
  for (Case c : sweep.cases()) {
    const auto [grid, block] = std::pair(c.launch.grid, c.launch.block);
    EXPECT_LE(block.x * block.y * block.z, 48);
    EXPECT_LE(std::max({grid.x, grid.y, grid.z}), 100);
    EXPECT_TRUE(grid.x * block.x >= c.size.x && grid.y * block.y >= c.size.y && grid.z * block.z >= c.size.z);
    EXPECT_TRUE(c.count() <= 5000 && c.size.x != 1);
  }
  EXPECT_EQ(sweep.max_time(std::chrono::seconds(0)).run([](Case) {}).passed.size(), 1U);
  EXPECT_THROW(sweep.where([](Case) { return false; }).run([](Case) {}), std::invalid_argument);
  EXPECT_THROW(wc::sweep().block(2048).run([](Case) {}), std::invalid_argument);
  EXPECT_THROW(wc::sweep(4).run([](Case) {}), std::invalid_argument);
}

// "pattern; smallest case"
std::string verdict(const wc::sweep& sweep, const Predicate& fails) {
  const wc::sweep_result result = sweep.search([&](Case c) { WC_EXPECT(!fails(c)); });
  const size_t smallest = result.report.find("smallest: ") + 10;
  return result.pattern + "; " +
         result.report.substr(smallest, result.report.find('\n', smallest) - smallest);
}

TEST(Sweep, ShrinksAndExplains) {
  EXPECT_EQ(verdict(wc::sweep().block(128), [](Case c) { return c.size.x % 128 != 0; }),
            "n % 128 != 0; n = 1, block 128, grid 1");
  EXPECT_EQ(verdict(wc::sweep(), [](Case c) { return c.size.x > 40000; }),
            "n >= 40001; n = 40001, block 256, grid 157");
  EXPECT_EQ(verdict(wc::sweep(), [](Case c) { return c.size.x == 0; }), "n == 0; n = 0, block 256, grid 1");
  EXPECT_EQ(verdict(wc::sweep(), [](Case c) { return c.size.x % 8 == 4; }),
            "n % 4 == 0 && n % 8 != 0; n = 4, block 256, grid 1");
  EXPECT_EQ(verdict(wc::sweep().huge_sizes(), [](Case c) { return c.size.x > INT32_MAX; }),
            "n >= 2147483648; n = 2147483648, block 256, grid 8388608");
  EXPECT_EQ(verdict(wc::sweep().offsets(), [](Case c) { return c.offset % 2 != 0 && c.size.x >= 2; }),
            "offset % 2 != 0 && n >= 2; n = 2, block 256, grid 1, offset 1");
  EXPECT_EQ(verdict(wc::sweep().any_block(), [](Case c) { return c.size.x % c.launch.block.x != 0; }),
            "n % block.x != 0; n = 1, block 256, grid 1");
  EXPECT_EQ(verdict(wc::sweep().grid_stride(), [](Case c) { return c.size.x > c.launch.grid.x * 256; }),
            "n > grid.x * block.x; n = 257, block 256, grid 1");
  EXPECT_EQ(verdict(wc::sweep(2), [](Case c) { return c.size.y > 65535; }),
            "height >= 65536; width = 0, height = 65536, block 32x8, grid 1x8192");
  EXPECT_CONTAINS(verdict(wc::sweep(2).tile({16, 16}),
                          [](Case c) { return c.count() > 0 && (c.size.x | c.size.y) % 16 != 0; }),
                  "% 16 != 0) and the size is not empty; width = 1, height = 1,");
}

TEST(Sweep, ShrinksWithinItsConstraints) {
  wc::sweep sweep;
  sweep.where([](Case c) { return c.size.x % 4 == 0; });
  EXPECT_CONTAINS(verdict(sweep, [](Case c) { return c.size.x > 1001; }), "n = 1004,");
}

TEST(Sweep, TakesEveryKindOfFailure) {
  const wc::sweep_result result = wc::sweep().max_elements(8).search([](Case c) {
    EXPECT_NE(c.size.x, 2);
    WC_ASSERT(c.size.x != 3);
    if (c.size.x == 4) throw std::runtime_error("four");
    WC_EXPECT_ARRAY_EQ(std::vector{c.size.x == 5 ? 1 : 0}, std::vector{0});
  });
  EXPECT_CONTAINS(result.report, "failed: 2, 3, 4, 5\n  passed: 0, 1, 7, 8\n");
  ASSERT_EQ(result.findings.size(), 1U);
  EXPECT_CONTAINS(result.findings[0].report, "(c.size.x) != (2)");
}

TEST(Sweep, DemandsTheSameResultOfEveryShape) {
  const auto sum_in_warps = [](Case c) {
    return std::vector{std::min(c.size.x, c.launch.block.x / 32 * 32) > 0 ? 1 : 0};
  };
  const wc::sweep_result result = wc::sweep().any_block().search(wc::same_for_every_shape(sum_in_warps));
  EXPECT_CONTAINS(result.report, "smallest: n = 1, block 1, grid 1");
  EXPECT_EQ(result.findings.at(0).kind, "mismatch");
  EXPECT_TRUE(wc::sweep().block(32).block(64).run(wc::same_for_every_shape(sum_in_warps)));
}

TEST(Sweep, ThrowsOutsideATest) {
  const wc::detail::test_hooks hooks = wc::detail::exchange_test_hooks({});
  const std::string report =
      thrown_by<wc::kernel_error>([] { wc::sweep().run([](Case c) { WC_EXPECT(c.size.x < 9); }); });
  wc::detail::exchange_test_hooks(hooks);
  EXPECT_CONTAINS(report, "`9 < 9`");
  EXPECT_CONTAINS(report, "the sweep fails when n >= 9");
}

}  // namespace
