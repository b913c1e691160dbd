// Plain C++17, with no CUDA in sight.
#include <array>
#include <climits>
#include <cmath>
#include <thread>

#include "support.hpp"

namespace {

struct interval {
  int low;
  int high;
  bool operator==(const interval& other) const { return low == other.low && high == other.high; }
};
auto warpcheck_format(const interval& value) { return wc::format("[{}, {})", value.low, value.high); }

constexpr int halved(int even) {
  WC_ASSERT(even % 2 == 0);
  return even / 2;
}
static_assert(halved(8) == 4);

TEST(Host, AssertThrowsWithValuesAndPlace) {
  const std::array<int, 2> rows{4, -3};
  const auto check = [&](int i) { WC_ASSERT(rows[i] >= 0, "entry {} is negative", i); };
  const int line = __LINE__ - 1;
  check(0);
  try {
    check(1);
    FAIL() << "nothing was thrown";
  } catch (const wc::kernel_error& error) {
    ASSERT_EQ(error.findings().size(), 1U);
    const wc::finding& finding = error.findings()[0];
    EXPECT_EQ(finding.message, "`rows[i] >= 0` with `-3 >= 0`: entry 1 is negative");
    EXPECT_EQ(finding.file, __FILE__);
    EXPECT_EQ(finding.line, line);
    EXPECT_FALSE(finding.on_device);
    EXPECT_EQ(error.what(), finding.report);
  }
  EXPECT_SILENT();
}

TEST(Host, ExpectGoesOnAndIsCountedOverThreads) {
  const auto count_small = [] {
    int small = 0;
    for (int i = 0; i < 100; ++i) small += WC_EXPECT(i < 10) ? 1 : 0;
    EXPECT_EQ(small, 10);
  };
  std::thread other(count_small);
  count_small();
  other.join();
  EXPECT_CONTAINS(thrown_by<wc::kernel_error>([] { wc::synchronize(); }), "180 times");
  EXPECT_NO_THROW(wc::synchronize());
}

TEST(Host, MessageIsEvaluatedOnlyOnFailure) {
  int calls = 0;
  WC_EXPECT(calls == 0, "{}", ++calls);
  EXPECT_EQ(calls, 0);
  WC_EXPECT(calls == 1, "{}", ++calls);
  EXPECT_EQ(only_finding().message, "`calls == 1` with `0 == 1`: 1");
}

TEST(Host, ConditionsKeepTheirMeaning) {
  const int* null = nullptr;
  const unsigned flags = 6;
  EXPECT_FALSE(WC_EXPECT(null != nullptr && *null == 1));
  EXPECT_TRUE(WC_EXPECT(null == nullptr || *null == 1));
  EXPECT_TRUE(WC_EXPECT(flags & 2));
  EXPECT_TRUE(WC_EXPECT(flags >> 1 == 3));
  EXPECT_TRUE(WC_EXPECT(flags + 1 > 6));
  EXPECT_TRUE(WC_EXPECT(LLONG_MIN < ULLONG_MAX));
  EXPECT_EQ(only_finding().message, "`null != nullptr && *null == 1` is false");
}

TEST(Host, PrintsStringsUserTypesAndFormats) {
  struct opaque {
    char bytes[3];
    bool operator==(const opaque& /*other*/) const { return false; }
  };
  const interval range{1, 2};
  WC_EXPECT(std::string("a,b") == std::string("c"));
  WC_EXPECT((range) == (interval{1, 3}));
  WC_EXPECT(opaque{} == opaque{});
  WC_EXPECT(false, "{:#x} {:.2f} {{}} {}", 255, 0.125F, "text");
  WC_EXPECT(false, "{:q}", 7);
  const strings messages = taken(&wc::finding::message);
  ASSERT_EQ(messages.size(), 5U);
  EXPECT_EQ(messages[0], "`std::string(\"a,b\") == std::string(\"c\")` with `a,b == c`");
  EXPECT_CONTAINS(messages[1], "`[1, 2) == [1, 3)`");
  EXPECT_CONTAINS(messages[2], "`<3-byte object> == <3-byte object>`");
  EXPECT_EQ(messages[3], "`false` is false: 0xff 0.12 {} text");
  EXPECT_CONTAINS(messages[4], "; 7]");
}

TEST(Host, SaysWhenValuesAreCutShort) {
  const std::string text(5000, 'x');
  WC_EXPECT(text == text + "y", "{} {} {}", text, text, 5);
  const wc::finding finding = only_finding();
  EXPECT_CONTAINS(finding.expression, "text == text");
  EXPECT_CONTAINS(finding.values, "xxx... == xxx");
  EXPECT_CONTAINS(finding.report, "some values did not fit");
}

TEST(Host, ViewsThrow) {
  std::vector<int> cells(6);
  const auto grid = wc::view(cells.data(), 2, 3).labeled(std::string("grid").c_str());
  grid(1, 2) = 7;
  EXPECT_EQ(cells[5], 7);
  EXPECT_CONTAINS(thrown_by<wc::kernel_error>([&] { grid(0, 3) = 1; }),
                  "`grid`, index (0, 3), extents (2, 3)");
  EXPECT_CONTAINS(thrown_by<wc::kernel_error>([&] { grid.slice(2); }), "subview at (2, 0)");
  EXPECT_CONTAINS(thrown_by<wc::kernel_error>([&] { grid.subview(1, LLONG_MAX); }), "subview at (1, 0)");
  EXPECT_CONTAINS(thrown_by<wc::kernel_error>([&] { grid.extent(2); }), "no such dimension");
  EXPECT_CONTAINS(thrown_by<wc::kernel_error>([&] { wc::view(cells.data(), -1); }), "extent is negative");
  EXPECT_CONTAINS(thrown_by<wc::kernel_error>([&] { wc::view<int>(cells.data(), {3}, {2}); }),
                  "strided_view");
  EXPECT_CONTAINS(thrown_by<wc::kernel_error>([&] { wc::soa_view<int, int>(cells, grid.slice(0)); }),
                  "differ in length");
  EXPECT_EQ(cells[3], 0);
}

TEST(Host, HandlerTakesThePlaceOfTheAction) {
  strings seen;
  const auto previous =
      wc::set_failure_handler([&](const wc::finding& finding) { seen.push_back(finding.values); });
  WC_EXPECT(1 > 2);
  EXPECT_NO_THROW(wc::synchronize());
  EXPECT_THROW(halved(3), wc::kernel_error) << "the code after an assertion must not run";
  wc::set_failure_handler(previous);
  EXPECT_EQ(seen, (strings{"1 > 2", "1 == 0"}));
}

TEST(HostDeathTest, AForkedChildAnswersOnlyForItsOwnFailures) {
  WC_EXPECT(1 > 2);
  EXPECT_EXIT(std::exit(0), testing::ExitedWithCode(0), "^$");
  EXPECT_EXIT(std::exit(WC_EXPECT(3 > 4)), testing::ExitedWithCode(1), "3 > 4");
  EXPECT_EQ(only_finding().values, "1 > 2");
}

TEST(Host, AtomicsWork) {
  double sum = 0;
  float least = NAN;
  const auto work = [&] {
    for (int i = 0; i < 10000; ++i) {
      wc::atomic_add(&sum, 1);
      wc::atomic_min(&least, static_cast<float>(-i));
    }
  };
  std::thread other(work);
  work();
  other.join();
  EXPECT_EQ(sum, 20000);
  EXPECT_EQ(least, -9999);
}

TEST(Cover, IsValidAndLargeEnoughForAnyCount) {
  EXPECT_EQ(wc::cover(0).grid, wc::dims(1));
  EXPECT_EQ(wc::cover(INT64_MAX).grid, wc::dims(INT_MAX));
  EXPECT_EQ(wc::cover({5, 1 << 30}).grid, wc::dims(1, 65535));
  EXPECT_EQ(wc::cover(1000, 100).grid, wc::dims(10));
  for (const wc::index_t count : {1LL, 255LL, 256LL, 257LL, (1LL << 32) + 1}) {
    const wc::shape shape = wc::cover(count);
    EXPECT_GE(shape.grid.x * shape.block.x, count);
    EXPECT_LT((shape.grid.x - 1) * shape.block.x, count);
  }
}

}  // namespace
