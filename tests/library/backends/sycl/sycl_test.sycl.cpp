// The behavioural suite's SYCL back end, and tests of what only SYCL has.
#include <map>

#include <warpcheck/gtest.hpp>
#include <warpcheck/sycl.hpp>

#include "../../support.hpp"
#include "../backend.hpp"

namespace {

using ints = std::vector<int>;
using indices = std::vector<wc::index_t>;
using item = sycl::nd_item<2>;

#define KERNEL(name)                                                                     \
  void name([[maybe_unused]] item at, [[maybe_unused]] wc::view<int, 2> local_memory,    \
            [[maybe_unused]] wc::view<const int> in, [[maybe_unused]] wc::view<int> out, \
            [[maybe_unused]] int n)
#define HELPER(name) int name(wc::view<const int> in, int i)
#define CALL(name, i) name(in, i)
#define AT(array, i) (array)[i]
#define TILE(name) const auto name = local_memory.labeled(#name)
#define TILE_AT(name, y, x) name(y, x)
#define BARRIER() sycl::group_barrier(at.get_group())
#define GLOBAL_X static_cast<int>(at.get_global_id(1))
#define GLOBAL_Y static_cast<int>(at.get_global_id(0))
#define LOCAL_X static_cast<int>(at.get_local_id(1))
#include "../kernels.h"

// Never destroyed, since a driver may shut down first.
sycl::queue& the_queue() {
  static sycl::queue& queue = *new sycl::queue(sycl::property::queue::in_order());
  wc::watch(queue);
  return queue;
}

// Device memory that lasts until the process ends.
wc::view<int> on_device(const ints& values) {
  int* memory = sycl::malloc_device<int>(values.size(), the_queue());
  the_queue().copy(values.data(), memory, values.size()).wait();
  return {memory, values.size()};
}

ints on_host(wc::view<const int> array) {
  ints values(array.size());
  the_queue().copy(array.data(), values.data(), values.size()).wait();
  return values;
}

wc::view<int> last_out;

template <auto Kernel>
void submit(const backend::job& work) {
  const wc::view<const int> in = on_device(work.in).labeled("in");
  const wc::view<int> out = last_out = on_device(ints(work.out_size)).labeled("out");
  the_queue().submit([&](sycl::handler& handler) {
    const sycl::local_accessor<int, 2> tile({4, 8}, handler);
    handler.parallel_for(wc::nd_range_of<2>({{}, 0, work.shape, work.shape, 2}),
                         [=, n = work.n](item at) { Kernel(at, wc::view_of(tile), in, out, n); });
  });
}

}  // namespace

const backend::language backend::in_use = language::sycl;

void backend::start(const job& work) {
#define ENTRY(name) {#name, submit<name>},
  const std::map<std::string, void (*)(const job&)> kernels{EACH_KERNEL(ENTRY)};
  kernels.at(work.kernel)(work);
}

void backend::synchronize() { wc::synchronize(the_queue()); }
ints backend::output() { return on_host(last_out); }
wc::array_comparison backend::compare_output(const ints& expected) { return wc::compare(last_out, expected); }

namespace {

TEST(Sycl, ChecksAnAccessorToPartOfABufferOverARange) {
  sycl::buffer<int, 2> table({4, 6});
  const auto fill = [&](sycl::range<2> range) {
    the_queue().submit([&](sycl::handler& handler) {
      const sycl::accessor part(table, handler, sycl::range(2, 3), sycl::id(1, 2));
      handler.parallel_for(
          range, [=](sycl::item<2> at) { wc::view_of(part)[at] = static_cast<int>(at[0] * 10 + at[1]); });
    });
  };
  fill({2, 3});
  EXPECT_SILENT();
  EXPECT_EQ(wc::view_of(sycl::host_accessor(table))(2, 4), 12);
  fill({2, 4});
  const wc::finding found = only_finding();
  EXPECT_EQ(found.extents, (indices{2, 3}));
  EXPECT_EQ(found.index, (indices{found.global_id.x, 3}));
  EXPECT_EQ(found.count, 2U);
}

TEST(Sycl, AFailedSubviewIsEmptyAndSyclsOwnTypesPrint) {
  const wc::view<int> out = on_device({1, 2, 3, 4});
  the_queue().single_task([=] {
    out[0] = static_cast<int>(out.subview(2, 3).size());
    WC_EXPECT(sycl::half(out[2]) < sycl::half(0.5F), "at {}", sycl::id(1, 2));
  });
  EXPECT_EQ(taken(&wc::finding::message),
            (strings{"`sycl::half(out[2]) < sycl::half(0.5F)` with `3 < 0.5`: at (1, 2)",
                     "a view, subview at 2 of length 3, extent 4"}));
  EXPECT_EQ(on_host(out), (ints{0, 2, 3, 4}));
}

void fail_on(sycl::queue& queue) {
  queue.parallel_for(sycl::range(4), [](sycl::id<1> at) { WC_ASSERT(at[0] < 3, "too far"); });
}

TEST(Sycl, KeepsTheFailuresOfAQueueThatItLetsGoOf) {
  sycl::queue other(the_queue().get_context(), the_queue().get_device());
  wc::watch(other);
  fail_on(other);
  wc::unwatch(other);
  EXPECT_NONFATAL_FAILURE(wc::report_findings(), "too far");
}

TEST(Sycl, RefusesTrapsAndCasesThatItCannotLaunch) {
  sycl::queue& queue = the_queue();
  wc::set_trap_on_failure(true);
  EXPECT_CONTAINS(thrown_by<wc::error>([&] { wc::synchronize(queue); }), "cannot trap in SYCL");
  wc::set_trap_on_failure(false);
  const wc::sweep_case flat = wc::sweep().within(wc::limits_of(queue.get_device())).cases().back();
  EXPECT_GE(wc::nd_range_of(flat).get_global_range().size(), static_cast<std::size_t>(flat.count()));
  EXPECT_CONTAINS(thrown_by<std::invalid_argument>([&] { wc::nd_range_of<2>(flat); }),
                  "that many dimensions");
}

TEST(SyclDeathTest, UncollectedFailuresAreReportedAtExit) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto launch_and_exit = [] {
    fail_on(the_queue());
    std::exit(0);
  };
  EXPECT_EXIT(launch_and_exit(), testing::ExitedWithCode(1), "too far.*never collected");
}

}  // namespace
