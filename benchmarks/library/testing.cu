// Times a passing CUDA_TEST, and the comparison of two large arrays. Run it with --gtest_brief=1.
#include <cuda_fp16.h>

#include <algorithm>
#include <chrono>
#include <cstdio>

#include <warpcheck/gtest.hpp>

namespace wc = warpcheck;

namespace {

using Clock = std::chrono::steady_clock;

double microseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::micro>(Clock::now() - start).count();
}

double median_of(std::vector<double> samples) {
  std::sort(samples.begin(), samples.end());
  return samples[samples.size() / 2];
}

// From one host test to the next, so that both halves and all that GoogleTest does between them count.
std::vector<Clock::time_point> starts;

WC_HOST_DEVICE void note_start() {
#ifndef __CUDA_ARCH__
  starts.push_back(Clock::now());
#endif
}

// Each has a kernel of its own, which CUDA loads at its first launch.
template <class Number>
class Passing : public testing::Test {};
template <int... Numbers>
testing::Types<std::integral_constant<int, Numbers>...> types_for(std::integer_sequence<int, Numbers...>);
using Numbers = decltype(types_for(std::make_integer_sequence<int, 16>()));
TYPED_TEST_SUITE(Passing, Numbers);

CUDA_TYPED_TEST(Passing, Test) {
  note_start();
  const volatile int number = TypeParam::value;
  EXPECT_EQ(number + 1, TypeParam::value + 1);
}

TEST(Report, PassingTest) {
  std::vector<double> samples;
  for (size_t at = 2; at < starts.size(); ++at) {
    samples.push_back(std::chrono::duration<double, std::micro>(starts[at] - starts[at - 1]).count());
  }
  ASSERT_FALSE(samples.empty());
  std::printf("A passing CUDA_TEST: median %.0f µs, most %.0f µs\n", median_of(samples),
              *std::max_element(samples.begin(), samples.end()));
  starts.clear();
}

template <class Action>
double median_time(const Action& action) {
  std::vector<double> samples;
  for (int round = 0; round < 15; ++round) {
    WC_CUDA(cudaDeviceSynchronize());
    const Clock::time_point start = Clock::now();
    action();
    samples.push_back(microseconds_since(start));
  }
  return median_of(samples);
}

// A copy reads one array and writes the other, so both move the same number of bytes.
template <class T>
void time_comparison(const char* name, int other_byte, wc::tolerance allowed, int mismatches) {
  constexpr size_t kBytes = size_t{1} << 30;
  wc::buffer<T> a(kBytes / sizeof(T));
  wc::buffer<T> b(a.size());
  WC_CUDA(cudaMemset(a.data(), 0x3C, kBytes));
  const double copy = median_time([&] { b.copy_from(a); });
  WC_CUDA(cudaMemset(b.data(), other_byte, kBytes));
  WC_CUDA(cudaMemset(b.data(), 0, mismatches * sizeof(T)));
  const double time =
      median_time([&] { EXPECT_EQ(wc::compare(a, b, allowed).mismatches, std::uint64_t(mismatches)); });
  std::printf("| %s | %.2f | %.0f | %.2f |\n", name, time / 1000, 2 * kBytes / time / 1000, copy / time);
}

TEST(Report, Comparison) {
  std::printf(
      "| Two arrays of 1 GiB | ms | GB/s | Share of a copy's bandwidth |\n| --- | --- | --- | --- |\n");
  time_comparison<float>("`float`, equal", 0x3C, {}, 0);
  time_comparison<float>("`float`, 100 mismatches", 0x3C, {}, 100);
  time_comparison<float>("`float`, all within a relative tolerance", 0x3D, wc::relative(0.9), 0);
  time_comparison<__half>("`__half`, equal", 0x3C, {}, 0);
  time_comparison<__half>("`__half`, all within a relative tolerance", 0x3D, wc::relative(0.9), 0);
  time_comparison<__half>("`__half`, all within a tolerance in ULPs", 0x3D, wc::ulps(300), 0);
  time_comparison<std::uint8_t>("bytes, equal", 0x3C, {}, 0);
}

}  // namespace
