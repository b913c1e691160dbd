// GoogleTest tests whose bodies run in kernels. Including this also makes every finding fail its own test.
#pragma once

#include <warpcheck/detail/gtest_listener.hpp>
#include <warpcheck/sweep.hpp>
#include <warpcheck/warpcheck.hpp>

#if defined(__CUDACC__) && defined(WC_DISABLE_CHECKS)
#error "WC_DISABLE_CHECKS would make every assertion in a kernel pass: build tests without it"
#endif

// clang-tidy reads a CUDA file only once, as both sides.
#if defined(__CUDA_ARCH__) || (defined(__CUDACC__) && defined(__clang_analyzer__))
#include <warpcheck/detail/gtest_assertions.hpp>
#endif

// One body, run as two tests: Suite.Name_Host, and Suite.Name_Device in one thread of a kernel. Without nvcc
// there is only the first. The body sees the members of what the fixture's public `kernel_data()` returns.
#define CUDA_TEST(suite, name) WC_DETAIL_TEST(GTEST_TEST, ::testing::Test, suite, name)
#define CUDA_TEST_F(fixture, name) WC_DETAIL_TEST(TEST_F, fixture, fixture, name)
#define CUDA_TEST_P(fixture, name) WC_DETAIL_TEST(TEST_P, fixture, fixture, name)
#define CUDA_TYPED_TEST(fixture, name)                                                                   \
  WC_DETAIL_TYPED_BODY(WC_HOST_DEVICE, fixture, name)                                                    \
  TYPED_TEST(fixture, name##_Host) { WC_DETAIL_BODY_OF(fixture##_##name##_Body<TypeParam>).TestBody(); } \
  WC_DETAIL_DEVICE_TEST(TYPED_TEST, fixture, name##_Device, fixture##_##name##_Body<TypeParam>, 1, 1)    \
  template <class TypeParam>                                                                             \
  WC_HOST_DEVICE void fixture##_##name##_Body<TypeParam>::TestBody()

// A body for the device alone, run by every thread of `grid, block` or `grid, block, shared_bytes`. Those are
// evaluated in the test, so they may use the fixture and GetParam().
#define CUDA_KERNEL_TEST(suite, name, ...) \
  WC_DETAIL_KERNEL_TEST(GTEST_TEST, ::testing::Test, suite, name, __VA_ARGS__)
#define CUDA_KERNEL_TEST_F(fixture, name, ...) \
  WC_DETAIL_KERNEL_TEST(TEST_F, fixture, fixture, name, __VA_ARGS__)
#define CUDA_KERNEL_TEST_P(fixture, name, ...) \
  WC_DETAIL_KERNEL_TEST(TEST_P, fixture, fixture, name, __VA_ARGS__)
#define CUDA_TYPED_KERNEL_TEST(fixture, name, ...)                                                  \
  WC_DETAIL_NEEDS_NVCC                                                                              \
  WC_DETAIL_TYPED_BODY(__device__, fixture, name)                                                   \
  WC_DETAIL_DEVICE_TEST(TYPED_TEST, fixture, name, fixture##_##name##_Body<TypeParam>, __VA_ARGS__) \
  template <class TypeParam>                                                                        \
  __device__ void fixture##_##name##_Body<TypeParam>::TestBody()

// In a test or SetUp() that calls CUDA itself: skips the test and returns if there is no device. Buffers,
// WC_LAUNCH and WC_CUDA see to that themselves.
#define WC_REQUIRE_DEVICE()                                                  \
  do {                                                                       \
    if (!::warpcheck::detail::gtest::has_device(__FILE__, __LINE__)) return; \
  } while (false)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and specifiers.
#define WC_DETAIL_BODY(space, fixture, body)                     \
  struct body : ::warpcheck::detail::gtest::body_base<fixture> { \
    space void TestBody();                                       \
  };

#define WC_DETAIL_TYPED_BODY(space, fixture, name)                                             \
  template <class TypeParam>                                                                   \
  struct fixture##_##name##_Body : ::warpcheck::detail::gtest::body_base<fixture<TypeParam>> { \
    using TestFixture = fixture<TypeParam>;                                                    \
    space void TestBody();                                                                     \
  };

#define WC_DETAIL_BODY_OF(body) ::warpcheck::detail::gtest::body_for<body>(*this)

#define WC_DETAIL_TEST(define, fixture, suite, name)                                  \
  WC_DETAIL_BODY(WC_HOST_DEVICE, fixture, suite##_##name##_Body)                      \
  define(suite, name##_Host) { WC_DETAIL_BODY_OF(suite##_##name##_Body).TestBody(); } \
  WC_DETAIL_DEVICE_TEST(define, suite, name##_Device, suite##_##name##_Body, 1, 1)    \
  WC_HOST_DEVICE void suite##_##name##_Body::TestBody()

#define WC_DETAIL_KERNEL_TEST(define, fixture, suite, name, ...)                 \
  WC_DETAIL_NEEDS_NVCC                                                           \
  WC_DETAIL_BODY(__device__, fixture, suite##_##name##_Body)                     \
  WC_DETAIL_DEVICE_TEST(define, suite, name, suite##_##name##_Body, __VA_ARGS__) \
  __device__ void suite##_##name##_Body::TestBody()

#ifdef __CUDACC__
#define WC_DETAIL_NEEDS_NVCC
#define WC_DETAIL_DEVICE_TEST(define, suite, name, body, ...)                          \
  define(suite, name) {                                                                \
    WC_REQUIRE_DEVICE();                                                               \
    ::warpcheck::detail::gtest::run_on_device(WC_DETAIL_BODY_OF(body), {__VA_ARGS__},  \
                                              {__FILE__, #suite "." #name, __LINE__}); \
  }
#else
#define WC_DETAIL_NEEDS_NVCC                                                                \
  static_assert(false,                                                                      \
                "this test has no host form: compile it with nvcc, or put it under #ifdef " \
                "__CUDACC__");
#define WC_DETAIL_DEVICE_TEST(...)
#endif
// NOLINTEND(bugprone-macro-parentheses)

namespace warpcheck {

// Waits for the devices, and fails the running test now with what would fail it at its end.
inline void report_findings() { detail::gtest::listener::instance().collect(); }

namespace detail::gtest {

template <class Fixture, class = void>
struct fixture_data {
  struct type {};
  static type from(Fixture& /*fixture*/) { return {}; }
};
template <class Fixture>
struct fixture_data<Fixture, std::void_t<decltype(std::declval<Fixture&>().kernel_data())>> {
  using type = std::decay_t<decltype(std::declval<Fixture&>().kernel_data())>;
  static type from(Fixture& fixture) { return fixture.kernel_data(); }
};

template <class Fixture, class = void>
struct fixture_parameter {
  static fixture_parameter current() { return {}; }
};
template <class Fixture>
struct fixture_parameter<Fixture, std::void_t<typename Fixture::ParamType>> {
  static_assert(std::is_trivially_destructible_v<typename Fixture::ParamType>,
                "a parameter is copied to the device as bytes: use numbers, enums or a plain struct");
  typename Fixture::ParamType wc_detail_parameter;

  static fixture_parameter current() { return {Fixture::GetParam()}; }
  WC_HOST_DEVICE const typename Fixture::ParamType& GetParam() const { return wc_detail_parameter; }
};

template <class Fixture>
struct body_base : fixture_data<Fixture>::type, fixture_parameter<Fixture> {
  using wc_detail_fixture = Fixture;
};

template <class Body, class Fixture = typename Body::wc_detail_fixture>
Body body_for(typename Body::wc_detail_fixture& fixture) {
  return {{fixture_data<Fixture>::from(fixture), fixture_parameter<Fixture>::current()}};
}

#if defined(__CUDACC__) || defined(CUDART_VERSION)
// Any other error is for the test to meet.
WC_DETAIL_HIDDEN inline bool has_device(const char* file, int line) {
  int count = 0;
  const cudaError_t error = cudaGetDeviceCount(&count);
  if (!is_missing_device(error)) return true;
  note_missing_device(cudaGetErrorName(error), file, line);
  return false;
}
#endif

}  // namespace detail::gtest

#ifdef __CUDACC__
// Reports name this kernel, so it has a short name.
template <class Body>
__global__ void test_kernel(Body test) {
  test.TestBody();
}

namespace detail::gtest {

// Collects before the test's body returns, so that TearDown() sees the result and frees nothing in use.
template <class Body>
void run_on_device(const Body& body, const shape& launched, source_place place) {
  launch(place, "test_kernel, shape, test", test_kernel<Body>, launched, body);
  report_findings();
}

}  // namespace detail::gtest
#endif

}  // namespace warpcheck
