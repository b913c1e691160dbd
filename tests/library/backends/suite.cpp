// What checks do in every language. It is linked with one back end at a time.
#include <numeric>

#include <warpcheck/gtest.hpp>

#include "../support.hpp"
#include "backend.hpp"

namespace {

using backend::language;
using backend::output;
using backend::start;
using ints = std::vector<int>;
using indices = std::vector<wc::index_t>;

const bool is_sycl = backend::in_use == language::sycl;

ints counting(std::size_t count) {
  ints values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

// A SYCL kernel has no arguments, so its views go by their labels.
std::string name_of_array(const wc::finding& found) { return is_sycl ? found.label : found.argument_name; }

TEST(Assert, ShowsValuesPlaceAndThread) {
  ints entries(128, 1);
  entries[70] = -3;
  start({"copy_entries", {4, 32}, 0, 128, entries});
  const wc::finding found = only_finding();
  EXPECT_EQ(found.kind, "assertion");
  EXPECT_EQ(found.message, "`AT(in, i) >= 0` with `-3 >= 0`: entry 70 is negative");
  EXPECT_CONTAINS(found.file, "kernels.h");
  EXPECT_CONTAINS(found.report, std::to_string(found.line) + " |   WC_ASSERT(AT(in, i) >= 0, \"entry");
  EXPECT_EQ(found.function, "copy_entries");
  EXPECT_EQ(found.kernel, is_sycl ? "" : "copy_entries");
  EXPECT_EQ(found.block.x, 2);
  EXPECT_EQ(found.thread.x, 6);
  EXPECT_EQ(found.count, 1U);
}

TEST(Assert, IsSilentWhenItHolds) {
  start({"copy_entries", {4, 32}, 0, 128, counting(128)});
  EXPECT_SILENT();
  EXPECT_EQ(output(), counting(128));
}

TEST(Assert, CountsEveryThreadOverSeveralLaunches) {
  for (int launch = 0; launch < 2; ++launch) start({"copy_entries", {200, 32}, 0, 6400, ints(6400, -1)});
  EXPECT_EQ(only_finding().count, 12800U);
}

TEST(Assert, DoesNotHoldUpABarrier) {
  start({"reverse_after_check", {3, 32}, 5, 96});
  EXPECT_EQ(only_finding().count, 3U);
  EXPECT_EQ(output()[64 + 26], 5);
  start({"reverse_after_check", {3, 32}, -1, 96});
  EXPECT_SILENT();
  EXPECT_EQ(output()[64 + 5], 26);
}

TEST(Assert, HidesWhatFollowsFromIt) {
  if (is_sycl) GTEST_SKIP() << "a SYCL work-item has nowhere to remember that it has failed";
  start({"check_twice", {1, 1}, 0});
  EXPECT_EQ(taken(&wc::finding::expression), strings{"n > 0"});
  start({"check_twice", {1, 1}, 2});
  EXPECT_EQ(taken(&wc::finding::kind), strings{"out-of-bounds"});
}

TEST(Expect, GoesOnYieldsAndCountsEachFailure) {
  start({"count_small", {2, 4}, 1, 8});
  EXPECT_EQ(only_finding().count, 16U);
  EXPECT_EQ(output(), ints(8, 21));
  start({"count_small", {2, 4}, 3, 8});
  EXPECT_SILENT();
  EXPECT_EQ(output(), ints(8, 3));
}

TEST(Expect, EvaluatesOperandsOnceAndItsMessageOnlyOnFailure) {
  start({"evaluate_once", {1, 1}, 0});
  EXPECT_SILENT();
  EXPECT_EQ(output(), ints{110});
  start({"evaluate_once", {1, 1}, 4});
  EXPECT_EQ(only_finding().values, "5 == 1");
  EXPECT_EQ(output(), ints{111});
}

TEST(Expect, FormatsValuesComparesMixedSignsAndShortCircuits) {
  start({"show_values", {1, 1}, 3});
  EXPECT_EQ(taken(&wc::finding::message),
            (strings{"`ratio > 1.5F` with `0.75 > 1.5`: 0.75 of 0xff, as text",
                     "`large <= 7` with `18446744073709551603 <= 7`", "`1U < -n` with `1 < -3`",
                     "`n == 0 && AT(in, 1000) == 0` is false"}));
}

TEST(Expect, CountsByCategory) {
  start({"sort_into_categories", {2, 32}, 24});
  EXPECT_EQ(wc::category_table(wc::take_findings()),
            "category  failures  sites\ninterior        30      1\nedge            10      1\n");
  start({"sort_into_categories", {2, 32}, 64});
  EXPECT_SILENT();
}

TEST(Expect, NamesItsFunctionAndItsKernel) {
  start({"call_helper", {1, 4}, 1, 4, counting(4)});
  const std::vector<wc::finding> found = wc::take_findings();
  ASSERT_EQ(found.size(), 2U) << reports_of(found);
  EXPECT_EQ(found[0].function, "entry_at");
  EXPECT_EQ(found[0].kernel, is_sycl ? "" : "call_helper");
  EXPECT_EQ(name_of_array(found[1]), "in");
  EXPECT_EQ(found[1].index, indices{4});
}

TEST(Expect, LocatesAThreadInTwoDimensions) {
  start({"find_point", {{3, 4}, {8, 2}}, 721});
  const wc::finding found = only_finding();
  EXPECT_EQ(found.block, is_sycl ? wc::dims(3, 2, 0) : wc::dims(2, 3, 0));
  EXPECT_EQ(found.thread, is_sycl ? wc::dims(1, 5, 0) : wc::dims(5, 1, 0));
  if (backend::in_use == language::cuda) return;
  EXPECT_CONTAINS(found.report, is_sycl ? "global id (7, 21), local id (1, 5), group id (3, 2)"
                                        : "global id (21, 7), local id (5, 1), group id (2, 3)");
  EXPECT_CONTAINS(found.report,
                  is_sycl ? "<global (8, 24), local (2, 8)>" : "<global (24, 8), local (8, 2)>");
}

TEST(Index, PastTheEndNamesTheArrayAndItsSize) {
  start({"gather", {8, 32}, 0, 256, counting(251)});
  const wc::finding found = only_finding();
  EXPECT_EQ(found.kind, "out-of-bounds");
  EXPECT_EQ(name_of_array(found), "in");
  EXPECT_EQ(found.argument, is_sycl ? 0 : 1);
  EXPECT_EQ(found.extents, indices{251});
  EXPECT_EQ(found.index, indices{found.block.x * 32 + found.thread.x});
  EXPECT_EQ(found.count, 5U);
  ints expected = counting(251);
  expected.resize(256);
  EXPECT_EQ(output(), expected);
  start({"gather", {8, 32}, 0, 256, counting(256)});
  EXPECT_SILENT();
}

TEST(Index, BelowZeroIsShownWithItsSign) {
  start({"gather", {1, 4}, -1, 4, counting(4)});
  EXPECT_CONTAINS(only_finding().message, "index -1, extent 4");
}

TEST(Index, AFailedWriteChangesNothing) {
  start({"scatter", {1, 4}, 0, 3, {2, 3, 2000000000, 1}});
  EXPECT_EQ(only_finding().count, 2U);
  EXPECT_EQ(output(), (ints{0, 4, 1}));
}

TEST(Index, EachDimensionOfALocalArrayIsChecked) {
  start({"use_tile", {1, 32}, 8, 32});
  const std::vector<wc::finding> found = wc::take_findings();
  ASSERT_EQ(found.size(), 1U) << reports_of(found);
  EXPECT_EQ(found[0].label, "tile");
  EXPECT_EQ(found[0].extents, (indices{4, 8}));
  EXPECT_EQ(found[0].index, (indices{found[0].thread.x / 8, found[0].thread.x % 8 + 8}));
  EXPECT_EQ(found[0].count, 32U);
  start({"use_tile", {1, 32}, 0, 32});
  EXPECT_SILENT();
  EXPECT_EQ(output(), counting(32));
}

TEST(Host, GetsAKernelErrorAndCanGoOn) {
  start({"copy_entries", {1, 1}, 0, 1, {-1}});
  wc::detail::test_hooks of_gtest = wc::detail::exchange_test_hooks({});
  EXPECT_CONTAINS(thrown_by<wc::kernel_error>(backend::synchronize), "entry 0 is negative");
  wc::detail::exchange_test_hooks(std::move(of_gtest));
  start({"copy_entries", {1, 1}, 0, 1, {9}});
  backend::synchronize();
  EXPECT_EQ(output(), ints{9});
}

TEST(Host, FailsTheRunningTest) {
  start({"copy_entries", {1, 1}, 0, 1, {-1}});
  EXPECT_NONFATAL_FAILURE(wc::report_findings(), "entry 0 is negative");
}

TEST(Host, ComparesAnArrayOnTheDevice) {
  start({"fill_guarded", {4, 32}, 100, 128});
  const wc::array_comparison result = backend::compare_output(counting(128));
  EXPECT_EQ(result.mismatches, 28U);
  EXPECT_EQ(result.worst.index, indices{127});
  start({"fill_guarded", {4, 32}, 128, 128});
  EXPECT_TRUE(backend::compare_output(counting(128)));
}

TEST(Host, SweepsToTheSmallestFailure) {
  const auto sweep_of = [](const char* kernel) {
    const auto has_elements = [](const wc::sweep_case& c) { return c.count() > 0; };
    return wc::sweep().block(32).max_elements(300).where(has_elements).search([&](const wc::sweep_case& c) {
      start({kernel, c.launch, static_cast<int>(c.count()), static_cast<std::size_t>(c.count())});
      WC_EXPECT(backend::compare_output(counting(c.count())));
    });
  };
  const wc::sweep_result faulty = sweep_of("fill_unguarded");
  EXPECT_EQ(faulty.pattern, "n % 32 != 0");
  EXPECT_CONTAINS(faulty.report, "smallest: n = 1,");
  const wc::sweep_result corrected = sweep_of("fill_guarded");
  EXPECT_TRUE(corrected) << corrected.report;
}

}  // namespace
