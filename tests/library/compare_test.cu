#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cfloat>
#include <climits>
#include <cmath>
#include <random>

#include <warpcheck/sweep.hpp>

#include "support.hpp"

namespace {

// The device, the host and a mixture must agree.
template <class T>
bool matches(T actual, T expected, wc::tolerance allowed = {}) {
  const std::vector<T> a(8, actual);  // Enough for the widest loads.
  const std::vector<T> b(8, expected);
  const wc::buffer<T> on_device(a);
  const std::string report = wc::compare(a, b, allowed).report;
  EXPECT_EQ(wc::compare(on_device, b, allowed).report, report);
  EXPECT_EQ(wc::compare(on_device, wc::buffer<T>(b), allowed).report, report);
  return report.empty();
}

TEST(Compare, AgainstAWiderReference) {
  const wc::buffer<__nv_bfloat16> coarse(std::vector<__nv_bfloat16>{1.0F, -3.140625F, INFINITY});
  const std::vector<float> reference{1.001F, -3.14159F, INFINITY};
  EXPECT_TRUE(WC_EXPECT_ARRAY_NEAR(coarse, reference, wc::relative(0.01)));
  EXPECT_TRUE(WC_EXPECT_ARRAY_EQ(coarse, wc::buffer<float>(reference)));

  const std::vector<__half> fine{1.0F, 0.0F, INFINITY, 2.0F};
  const wc::array_comparison result =
      wc::compare(fine, std::vector<double>{1.001, 1e-9, 1e6, 2.0009}, wc::absolute(1e-4));
  EXPECT_EQ(result.mismatches, 2);
  EXPECT_CONTAINS(result.report, "at 0: 1, expected 1.001 (off by 0.001, relative 0.000999, 1 ULP)");
  EXPECT_CONTAINS(result.report, "at 2: inf, expected 1000000");
}

TEST(Compare, Tolerances) {
  EXPECT_TRUE(matches(-0.0F, 0.0F));
  EXPECT_FALSE(matches(FLT_TRUE_MIN, 0.0F));
  EXPECT_TRUE(matches(1.5F, 1.0F, wc::absolute(0.5)));
  EXPECT_FALSE(matches(-0.25F, 0.5F, wc::absolute(0.5)));
  EXPECT_TRUE(matches(3.0, 4.0, wc::relative(0.25)));
  EXPECT_FALSE(matches(4.0, 3.0, wc::relative(0.25)));
  EXPECT_TRUE(matches(4.0, 3.0, wc::relative(0.25) + wc::absolute(0.25)));
  EXPECT_TRUE(matches(1 + 2 * FLT_EPSILON, 1.0F, wc::ulps(2)));
  EXPECT_FALSE(matches(1 + 3 * FLT_EPSILON, 1.0F, wc::ulps(2)));
  EXPECT_TRUE(matches(-FLT_TRUE_MIN, FLT_TRUE_MIN, wc::ulps(2)));
  EXPECT_THROW(matches(1.0F, 1.0F, wc::absolute(NAN)), std::invalid_argument);
}

TEST(Compare, NansAndInfinities) {
  EXPECT_FALSE(matches(NAN, NAN, wc::ulps(9)));
  EXPECT_TRUE(matches(NAN, -NAN, wc::matching_nans()));
  EXPECT_FALSE(matches(1.0F, NAN, wc::matching_nans() + wc::absolute(1e300)));
  EXPECT_TRUE(matches(INFINITY, INFINITY));
  EXPECT_FALSE(matches(FLT_MAX, INFINITY, wc::ulps(9) + wc::relative(9)));
  EXPECT_FALSE(matches(-INFINITY, INFINITY, wc::relative(9)));
}

TEST(Compare, OtherTypes) {
  EXPECT_TRUE(matches<__half>(1 + 1 / 1024.0F, 1.0F, wc::ulps(1)));
  EXPECT_FALSE(matches<__half>(1 + 2 / 1024.0F, 1.0F, wc::ulps(1) + wc::absolute(1 / 1024.0)));
  EXPECT_FALSE(matches<__half>(NAN, NAN, wc::absolute(1)));
  EXPECT_TRUE(matches<__half>(1.25F, 1.0F, wc::relative(0.3)));
  EXPECT_FALSE(matches<__half>(1.25F, 1.0F, wc::relative(0.25 - 1e-12)));
  EXPECT_FALSE(matches<__half>(1.0F, INFINITY, wc::relative(2)));
  EXPECT_TRUE(matches<__nv_bfloat16>(1 + 1 / 128.0F, 1.0F, wc::absolute(1 / 128.0)));
  EXPECT_FALSE(matches<__nv_bfloat16>(1 + 2 / 128.0F, 1.0F, wc::ulps(1)));
  EXPECT_FALSE(matches(LLONG_MAX, LLONG_MAX - 1));
  EXPECT_FALSE(matches(LLONG_MIN, LLONG_MAX, wc::absolute(1)));
  EXPECT_TRUE(matches(-1LL, 1LL, wc::absolute(2)));
}

TEST(Compare, EveryHalfHasItsValue) {
  for (unsigned bits = 0; bits < 0x7C00; bits += 7) {
    const __half number = __ushort_as_half(static_cast<unsigned short>(bits));
    const double value = wc::detail::element(wc::detail::format_of<__half>(), bits).absolute_value();
    ASSERT_EQ(value, static_cast<double>(__half2float(number)));
  }
}

TEST(Compare, FindsOneMismatchAnywhereAtAnyAlignment) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  constexpr int kSize = 9001;
  const wc::buffer<float> zeros{std::vector<float>(kSize)};
  for (int round = 0; round < 12; ++round) {
    const int offset = round % 2;
    const int at = round < 6 ? kSize - 1 - round / 2 : 1 + static_cast<int>(random() % (kSize - 1));
    std::vector<float> numbers(kSize);
    numbers[at] = 1;
    const wc::buffer<float> actual(numbers);
    const wc::array_comparison result =
        wc::compare(actual.view().subview(offset, kSize - offset), zeros.view().subview(0, kSize - offset));
    EXPECT_EQ(result.mismatches, 1U);
    EXPECT_EQ(result.worst.index, std::vector<wc::index_t>{at - offset});
  }
}

TEST(Compare, ReportsAMatrix) {
  std::vector<float> numbers(4 * 6, 1);
  for (int y = 0; y < 4; ++y) numbers[y * 6 + 5] = 2;
  numbers[11] = 5;
  numbers[18] = NAN;
  const wc::buffer<float, 2> actual(numbers, 4, 6);
  const std::vector<float> expected(4 * 6, 1);
  const std::size_t limit = wc::set_detail_limit(1);
  EXPECT_FALSE(WC_EXPECT_ARRAY_NEAR(actual, expected, wc::absolute(0.5)));
  wc::set_detail_limit(limit);
  const wc::finding found = only_finding();
  EXPECT_EQ(found.kind, "mismatch");
  EXPECT_EQ(found.message,
            "`actual` against `expected`: 5 of 24 elements differ beyond the tolerance (absolute 0.5)");
  EXPECT_CONTAINS(found.report, "1 with a NaN");
  EXPECT_CONTAINS(found.report, "worst at (1, 5): 5, expected 1 (off by 4, relative 4, ");
  EXPECT_CONTAINS(found.report,
                  "\n  at (0, 5): 2, expected 1 (off by 1, relative 1, 8,388,608 ULPs)\n  and 4 more\n");
  EXPECT_CONTAINS(found.report, "    2 .....#\n    3 #....#\n");
}

TEST(Compare, ExtentsMustAgree) {
  const wc::buffer<float, 2> wide(2, 3);
  EXPECT_EQ(wc::compare(wide, wc::buffer<float, 2>(3, 2)).report,
            "the extents differ: (2, 3), expected (3, 2)\n");
  EXPECT_FALSE(wc::compare(wide, std::vector<float>()));
  EXPECT_TRUE(wc::compare(wc::buffer<float, 2>(0, 3), std::vector<float>()));
  EXPECT_THROW(static_cast<void>(wc::compare(wide.view().slice<1>(0), std::vector<float>(2))),
               std::invalid_argument);
}

template <class Index>
__global__ void set_ones(wc::view<char> bytes) {
  const auto at = static_cast<Index>(wc::thread_index());
  if (at >= 0 && at < bytes.size()) bytes[at] = 1;
}

TEST(Compare, AndASweepFindAnIndexThatWraps) {
  if (on_cpu_device()) GTEST_SKIP() << "2^31 threads need a GPU";
  const auto search = [](void (*kernel)(wc::view<char>)) {
    return wc::sweep().huge_sizes().max_cases(40).search([&](const wc::sweep_case& c) {
      wc::buffer<char> actual(c.size.x);
      wc::buffer<char> ones(c.size.x);
      actual.zero();
      if (!ones.empty()) WC_CUDA(cudaMemset(ones.data(), 1, ones.size_bytes()));
      WC_LAUNCH(kernel, c.launch, actual);
      WC_EXPECT_ARRAY_EQ(actual, ones);
    });
  };
  EXPECT_CONTAINS(search(set_ones<int>).report, "fails when n >= 2147483649");
  EXPECT_TRUE(search(set_ones<wc::index_t>));
}

__global__ void fail_in_categories(unsigned below) {
  static const char* const kParities[] = {"even", "odd"};
  WC_EXPECT_IN(kParities[threadIdx.x % 2], threadIdx.x >= below, "thread {}", threadIdx.x);
  WC_ASSERT_IN("odd", threadIdx.x + 1 != below);
}

TEST(Categories, AreCountedExactly) {
  WC_LAUNCH(fail_in_categories, {100, 64}, 0);
  EXPECT_SILENT();
  WC_LAUNCH(fail_in_categories, {100, 64}, 62);
  const std::vector<wc::finding> findings = wc::take_findings();
  const std::vector<wc::category_count> counts = wc::count_by_category(findings);
  ASSERT_EQ(counts.size(), 2U);
  EXPECT_EQ(counts[0].category, "odd");
  EXPECT_EQ(counts[0].failures, 3200U);
  EXPECT_EQ(wc::category_table(findings),
            "category  failures  sites\n"
            "odd          3,200      2\n"
            "even         3,100      1\n");
}

TEST(Categories, OnlyTheFirstTenAreShown) {
  for (int number = 10; number < 22; ++number) WC_EXPECT_IN(std::to_string(number).c_str(), number < 0);
  const std::string report = thrown_by<wc::kernel_error>([] { wc::synchronize(); });
  EXPECT_CONTAINS(report, "`19 < 0`");
  EXPECT_EQ(report.find("`20 < 0`"), std::string::npos);
  EXPECT_CONTAINS(report, "2 more sites not shown");
  EXPECT_CONTAINS(report, "\n21               1      1\n");
}

}  // namespace
