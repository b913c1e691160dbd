// Tests for gtest_results.py to run. Each must fail at the lines marked in it, with a message that matches,
// and nowhere else. A mark with "in" names the tests that fail there.
#include <cfloat>
#include <cmath>
#include <map>

#include <gmock/gmock.h>

#include <warpcheck/gtest.hpp>

namespace wc = warpcheck;

namespace {

constexpr int kThree = 3;

bool on_cpu_device() { return std::getenv("WARPCHECK_JOURNAL") != nullptr; }

WC_HOST_DEVICE float above_one(int ulps) { return 1 + static_cast<float>(ulps) * FLT_EPSILON; }

WC_HOST_DEVICE void assert_positive(int number) {
  ASSERT_GT(number, 0) << "in a helper";  // expect in Failing.Helper: in a helper
}

CUDA_TEST(Passing, Assertions) {
  int calls = 0;
  const int* none = nullptr;
  EXPECT_TRUE(kThree) << ++calls;
  ASSERT_FALSE(none);
  EXPECT_EQ(++calls, 1);
  ASSERT_EQ(calls, 1);
  EXPECT_EQ(none, nullptr);
  EXPECT_NE(kThree, 4);
  EXPECT_LT(2, kThree);
  EXPECT_LE(3, kThree);
  EXPECT_GT(4, kThree);
  EXPECT_GE(3, kThree);
  EXPECT_FLOAT_EQ(above_one(4), 1);
  EXPECT_FLOAT_EQ(-0.0F, 0.0F);
  EXPECT_FLOAT_EQ(-2 * FLT_TRUE_MIN, 2 * FLT_TRUE_MIN);
  EXPECT_DOUBLE_EQ(1 + 4 * DBL_EPSILON, 1);
  EXPECT_NEAR(1.5, 1, 0.5);
  assert_positive(1);
  if (calls == 1)
    SUCCEED();
  else
    FAIL();
}

CUDA_TEST(Failing, Assertions) {
  EXPECT_TRUE(kThree == 4);                   // expect: kThree == 4
  EXPECT_FALSE(kThree) << "n" << '=' << 2.5;  // expect: n=2.5
  EXPECT_EQ(kThree + 1, 5);                   // expect: kThree \+ 1.*4
  EXPECT_NE(kThree, 3);                       // expect: kThree
  EXPECT_LT(kThree, 3);                       // expect: kThree
  EXPECT_LE(kThree, 2);                       // expect: kThree
  EXPECT_GT(kThree, 3);                       // expect: kThree
  EXPECT_GE(kThree, 4);                       // expect: kThree
  EXPECT_FLOAT_EQ(above_one(5), 1);           // expect: 1.0000006
  EXPECT_FLOAT_EQ(NAN, NAN);                  // expect: nan
  EXPECT_DOUBLE_EQ(1 + 5 * DBL_EPSILON, 1);   // expect: 1.000000000000001
  EXPECT_NEAR(1.75, 1, 0.5);                  // expect: 1.75
  EXPECT_NEAR(NAN, 1, 0.5);                   // expect: nan
  ADD_FAILURE() << true;                      // expect: true
  FAIL() << "the end";                        // expect: the end
  ADD_FAILURE();
}

// Each returns from its own lambda, so one test can reach them all.
CUDA_TEST(Failing, FatalAssertions) {
  int went_on = 0;
  // clang-format off
  [&] { ASSERT_TRUE(kThree == 4); ++went_on; }();                  // expect: kThree
  [&] { ASSERT_FALSE(kThree); ++went_on; }();                      // expect: kThree
  [&] { ASSERT_EQ(kThree, 4); ++went_on; }();                      // expect: kThree
  [&] { ASSERT_NE(kThree, 3); ++went_on; }();                      // expect: kThree
  [&] { ASSERT_LT(kThree, 3); ++went_on; }();                      // expect: kThree
  [&] { ASSERT_LE(kThree, 2); ++went_on; }();                      // expect: kThree
  [&] { ASSERT_GE(kThree, 4); ++went_on; }();                      // expect: kThree
  [&] { ASSERT_FLOAT_EQ(above_one(5), 1); ++went_on; }();          // expect: above_one
  [&] { ASSERT_DOUBLE_EQ(1 + 5 * DBL_EPSILON, 1); ++went_on; }();  // expect: 1.000000000000001
  [&] { ASSERT_NEAR(1.75, 1, 0.5); ++went_on; }();                 // expect: 1.75
  // clang-format on
  EXPECT_EQ(went_on, 0);
}

CUDA_TEST(Failing, Helper) {
  assert_positive(-1);
  ADD_FAILURE() << "the caller goes on";  // expect: the caller goes on
}

CUDA_TEST(Skipping, Body) {
  GTEST_SKIP() << "reason " << kThree;
  ADD_FAILURE();
}

CUDA_KERNEL_TEST(Passing, Block, {2, 2}, 64, 64 * sizeof(unsigned)) {
  extern __shared__ unsigned numbers[];
  numbers[threadIdx.x] = threadIdx.x;
  __syncthreads();
  EXPECT_EQ(numbers[63 - threadIdx.x], 63 - threadIdx.x);
  EXPECT_EQ(__shfl_xor_sync(~0U, threadIdx.x, 1), threadIdx.x ^ 1);
  EXPECT_EQ(gridDim.y, 2U);
}

CUDA_KERNEL_TEST(Failing, Block, 3, 64) {
  EXPECT_LT(threadIdx.x, 60U);          // expect: `6[0-3] < 60`.*and 11 more threads
  EXPECT_NE(wc::thread_index(), 70);    // expect: block \(1,0,0\) thread \(6,0,0\)
  WC_EXPECT(wc::thread_index() != 71);  // expect: 71 != 71
}

class Buffers : public testing::Test {
 public:
  struct views {
    wc::view<int> numbers;
    WC_VIEWS(numbers)
  };
  views kernel_data() { return {numbers_}; }

 private:
  wc::pinned_buffer<int> numbers_{std::vector{0, 10, 20}};
};

CUDA_TEST_F(Buffers, AreHandedOver) { EXPECT_EQ(numbers[2], 20); }

CUDA_KERNEL_TEST_F(Buffers, AreChecked, 1, 4) {
  EXPECT_EQ(numbers[threadIdx.x] % 10, 0);  // expect: `test.numbers`.*index 3, extent 3
}

class Values : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Some, Values, testing::Values(32, 33), testing::PrintToStringParamName());

CUDA_TEST_P(Values, Even) {
  EXPECT_EQ(GetParam() % 2, 0);  // expect in /33: GetParam
}
CUDA_KERNEL_TEST_P(Values, ChooseTheBlock, 1, GetParam()) {
  EXPECT_EQ(static_cast<int>(blockDim.x), GetParam());
}

template <class T>
class Types : public testing::Test {};
using Numbers = testing::Types<int, double>;
TYPED_TEST_SUITE(Types, Numbers);

CUDA_TYPED_TEST(Types, Halve) {
  EXPECT_GT(TypeParam{1} / 2, TypeParam{0});  // expect in Types/0: TypeParam
}
CUDA_TYPED_KERNEL_TEST(Types, Shuffle, 1, 32) {
  EXPECT_EQ(__shfl_sync(~0U, static_cast<TypeParam>(threadIdx.x), 5), TypeParam{5});
}

struct Sink {
  MOCK_METHOD(void, put, (int));
};

TEST(Passing, HostKeepsEverything) {
  Sink sink;
  EXPECT_CALL(sink, put(testing::Gt(2)));
  sink.put(3);
  const std::map<std::string, std::vector<int>> table{{"a", {1, 2}}};
  EXPECT_THAT(table.at("a"), testing::ElementsAre(1, 2));
  EXPECT_EQ(table, table) << std::string("text") << std::hex << 1
                          << std::endl;  // NOLINT(performance-avoid-endl)
  EXPECT_EQ(table.begin()->first, "a");
  EXPECT_NE(table.find("a"), table.end());
  ASSERT_TRUE(testing::AssertionSuccess());
  ASSERT_FALSE(std::unique_ptr<int>());
  EXPECT_THROW(WC_ASSERT(kThree == 4), wc::kernel_error);
  EXPECT_NONFATAL_FAILURE(EXPECT_EQ(table.size(), 2U), "Expected equality");
}

__global__ void check_below(unsigned limit) {
  WC_EXPECT(threadIdx.x < limit);  // expect in Uncollected|Collected: 31 < 31
}

TEST(Ordinary, Uncollected) {
  WC_REQUIRE_DEVICE();
  check_below<<<1, 32>>>(31);
}
TEST(Ordinary, Collected) {
  WC_LAUNCH(check_below, {1, 32}, 31);
  wc::synchronize();
}
TEST(Ordinary, Corrected) { WC_LAUNCH(check_below, {1, 32}, 32); }

__global__ void write_raw(int* numbers) {
  numbers[threadIdx.x] = 1;  // expect in Overrun: out-of-bounds
}

// The second time round, the CPU device has only a count to tell.
TEST_P(Values, Overrun) {
  if (!on_cpu_device()) GTEST_SKIP() << "only the CPU device sees this";
  wc::buffer<int> numbers(8);
  write_raw<<<1, 9>>>(numbers.data());
}
TEST(Ordinary, WithinBounds) {
  wc::buffer<int> numbers(8);
  write_raw<<<1, 8>>>(numbers.data());
}

__global__ void fill_whole_blocks(wc::view<int> out) {
  if (wc::thread_index() < out.size() / blockDim.x * blockDim.x) out[wc::thread_index()] = 1;
}

TEST(Ordinary, Sweep) {
  const auto body = [](const wc::sweep_case& c) {
    wc::buffer<int> out(c.size.x);
    out.zero();
    WC_LAUNCH(fill_whole_blocks, c.launch, out);
    ASSERT_EQ(out.to_host(), std::vector<int>(c.size.x, 1));  // expect: to_host
  };
  wc::sweep sweep;
  sweep.block(64).max_elements(300).within(wc::limits_of(fill_whole_blocks));
  sweep.run(body);  // expect: fails when n % 64 != 0.*smallest: n = 1,
}

TEST(Ordinary, Mismatch) {
  const wc::buffer<int> numbers(std::vector{1, 2});
  WC_EXPECT_ARRAY_EQ(numbers, std::vector{1, 3});  // expect: at 1: 2, expected 3
}

__global__ void die() { __trap(); }

class Dying : public testing::Test {
 protected:
  static void SetUpTestSuite() { shared = new wc::buffer<int>(std::vector{7}); }
  static void TearDownTestSuite() { delete std::exchange(shared, nullptr); }
  static inline wc::buffer<int>* shared = nullptr;
};

TEST_F(Dying, KillsTheContext) { die<<<1, 1>>>(); }
TEST_F(Dying, KeepsWhatTheSuiteShares) { EXPECT_EQ(shared->to_host(), std::vector{7}); }

}  // namespace
