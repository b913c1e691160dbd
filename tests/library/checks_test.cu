#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "support.hpp"

namespace {

constexpr int kRowsLine = __LINE__ + 3;
__global__ void check_rows(const int* rows, int* passed) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  WC_ASSERT(rows[i] >= 0, "entry {} is negative", i);
  atomicAdd(passed, 1);
}

TEST(Checks, AssertReportsEverythingAndEndsTheThread) {
  std::vector<int> values(128, 1);
  wc::buffer<int> rows(values);
  wc::buffer<int> passed(std::vector<int>{0});
  check_rows<<<4, 32>>>(rows.data(), passed.data());
  EXPECT_SILENT();

  values[69] = -3;
  rows.copy_from(values);
  check_rows<<<4, 32>>>(rows.data(), passed.data());
  const wc::finding finding = only_finding();
  EXPECT_EQ(finding.kind, "assertion");
  EXPECT_EQ(finding.message, "`rows[i] >= 0` with `-3 >= 0`: entry 69 is negative");
  EXPECT_EQ(finding.file, __FILE__);
  EXPECT_EQ(finding.line, kRowsLine);
  EXPECT_EQ(finding.function, "check_rows");
  EXPECT_EQ(finding.kernel, "check_rows");
  EXPECT_EQ(finding.block, wc::dims(2, 0, 0));
  EXPECT_EQ(finding.thread, wc::dims(5, 0, 0));
  EXPECT_EQ(finding.count, 1U);
  EXPECT_CONTAINS(finding.report, "in check_rows<<<4, 32>>>");
  EXPECT_EQ(passed.to_host()[0], 128 + 127);
}

__global__ void expect_below(unsigned limit, wc::view<bool> results) {
  results[threadIdx.x] = WC_EXPECT(threadIdx.x < limit);
}

TEST(Checks, ExpectGoesOnAndYieldsTheResult) {
  wc::buffer<bool> results(4);
  expect_below<<<1, 4>>>(1, results);
  EXPECT_CONTAINS(thrown_by<wc::kernel_error>([] { wc::synchronize(); }), "and 2 more threads");
  EXPECT_EQ(results.to_host(), (std::vector<bool>{true, false, false, false}));
}

__global__ void expect_in_loop(int rounds) {
  for (int round = 0; round < rounds; ++round) WC_EXPECT(round < 1);
}

TEST(Checks, ExpectSaysThatItCountsEachFailure) {
  expect_in_loop<<<1, 2>>>(4);
  const wc::finding finding = only_finding();
  EXPECT_EQ(finding.count, 6U);
  EXPECT_CONTAINS(finding.report, "a thread is counted each time");
}

__global__ void evaluate_once(int* left, int* right) {
  WC_EXPECT(++*left < ++*right);
  WC_EXPECT(++*left == ++*right);
}

TEST(Checks, OperandsAreEvaluatedOnce) {
  wc::buffer<int> counters(std::vector<int>{0, 0});
  evaluate_once<<<1, 1>>>(counters.data(), counters.data() + 1);
  EXPECT_EQ(only_finding().values, "1 < 1");
  EXPECT_EQ(counters.to_host(), (std::vector<int>{2, 2}));
}

__global__ void compare_signs(int negative, unsigned large, size_t zero) {
  WC_EXPECT(negative < large);
  WC_EXPECT(negative != large);
  WC_EXPECT(zero > negative);
  WC_EXPECT(negative >= zero);
}

TEST(Checks, MixedSignsCompareByValue) {
  compare_signs<<<1, 1>>>(-1, 0xFFFFFFFF, 0);
  EXPECT_EQ(only_finding().values, "-1 >= 0");
}

enum class colour : unsigned char { red, green = 200 };

struct fraction {
  int above;
  int below;
  __device__ bool operator<(const fraction& other) const { return above * other.below < other.above * below; }
};
__device__ auto warpcheck_format(const fraction& value) {
  return wc::format("{}/{}", value.above, value.below);
}

__global__ void print_values(const int* pointer) {
  const fraction half{1, 2};
  WC_EXPECT(INT64_MIN == UINT64_MAX);
  WC_EXPECT(0.1F == 1e300);
  WC_EXPECT(__float2half(1.5F) < __float2half(-0.25F));
  WC_EXPECT(__float2bfloat16(3.0F) < __float2bfloat16(-INFINITY));
  WC_EXPECT(colour::green == colour::red);
  WC_EXPECT(pointer == nullptr);
  WC_EXPECT('a' == '\n');
  WC_EXPECT(half < half);
  WC_EXPECT(false, "{} {} {} {:.1f}", make_int2(1, -2), make_float4(1, 2, 3, 0.5F), dim3(blockDim), 0.75);
}

TEST(Checks, ValuesOfEveryKindPrint) {
  print_values<<<1, 1>>>(reinterpret_cast<const int*>(0x1230));
  const std::vector<wc::finding> findings = wc::take_findings();
  const strings expected = {"-9223372036854775808 == 18446744073709551615",
                            "0.1 == 1e+300",
                            "1.5 < -0.25",
                            "3 < -inf",
                            "200 == 0",
                            "0x1230 == nullptr",
                            "'a' == '\\x0a'",
                            "1/2 < 1/2",
                            "(1, -2) (1, 2, 3, 0.5) (1, 1, 1) 0.8"};
  ASSERT_EQ(findings.size(), expected.size()) << reports_of(findings);
  for (size_t at = 0; at < expected.size(); ++at) EXPECT_CONTAINS(findings[at].message, expected[at]);
}

template <class T>
__host__ __device__ __noinline__ T positive(T value) {
  WC_ASSERT(value > 0);
  return value;
}

template <class T>
__global__ void call_helper(T value) {
  positive(value);
}

__global__ void also_call_helper(int value) { positive(value); }

template <class Function>
__global__ void call(Function function) {
  function(7);
}

void launch_lambda(int limit) {
  call<<<1, 1>>>([limit] __device__(int i) { WC_ASSERT(i < limit, "limit {}", limit); });
}

TEST(Checks, WorkInHelpersTemplatesAndLambdas) {
  call_helper<<<1, 2>>>(1.5F);
  launch_lambda(8);
  EXPECT_SILENT();

  call_helper<<<1, 2>>>(-1.5F);
  const wc::finding finding = only_finding();
  EXPECT_EQ(finding.values, "-1.5 > 0");
  EXPECT_CONTAINS(finding.function, "positive");
  EXPECT_EQ(finding.kernel, "call_helper<float>");
  EXPECT_CONTAINS(thrown_by<wc::kernel_error>([] { positive(-1.5F); }), finding.message);

  launch_lambda(7);
  EXPECT_EQ(only_finding().message, "`i < limit` with `7 < 7`: limit 7");
}

TEST(Checks, NeverGuessBetweenKernelsOfOneShape) {
  const auto launch_both = [] {
    call_helper<<<1, 2>>>(-1);
    also_call_helper<<<1, 2>>>(1);
  };
  launch_both();
  const wc::finding finding = only_finding();
  EXPECT_EQ(finding.kernel, "");
  EXPECT_CONTAINS(finding.report, "in one of these kernels: also_call_helper, call_helper<int>");

  const bool previous = wc::set_synchronous_launches(true);
  launch_both();
  wc::set_synchronous_launches(previous);
  EXPECT_EQ(only_finding().kernel, "call_helper<int>");
}

__global__ void sum_survivors(int* total) {
  __shared__ int sum;
  if (threadIdx.x == 0) sum = 0;
  WC_ASSERT(threadIdx.x < 40);
  __syncthreads();
  atomicAdd(&sum, 1);
  __syncthreads();
  if (threadIdx.x == 0) *total = sum;
}

TEST(Checks, EndedThreadsDoNotHoldUpABarrier) {
  wc::buffer<int> total(1);
  sum_survivors<<<1, 128>>>(total.data());
  EXPECT_EQ(only_finding().count, 88U);
  EXPECT_EQ(total.to_host()[0], 40);
}

}  // namespace
