#include <algorithm>
#include <cmath>

#include "support.hpp"

namespace {

__global__ void do_nothing() {}

template <int Threads, class T>
__global__ void __launch_bounds__(Threads) visit_all(wc::view<T, 2> visits) {
  for (const auto y : wc::grid_stride(visits.extent(0), wc::axis::y)) {
    for (const auto x : wc::grid_stride(visits.extent(1))) ++visits(y, x);
  }
}

TEST(Launch, CoverVisitsEachElementOnceWithinTheKernelsBounds) {
  for (const auto& [height, width] : {std::pair{0, 0}, {1, 1}, {1, 257}, {19, 33}}) {
    wc::buffer<int, 2> visits(height, width);
    visits.zero();
    WC_LAUNCH(visit_all<48, int>, wc::cover({width, height}), visits);
    WC_LAUNCH(visit_all<48, int>, {{2, 3}, dim3(3, 2)}, visits);
    const wc::shape shape = wc::cover({width, height}, {16, 2});
    visit_all<48, int><<<shape.grid, shape.block>>>(visits);
    EXPECT_EQ(visits.to_host(), std::vector<int>(height * width, 3));
  }
}

__global__ void find_last(wc::index_t count, wc::view<wc::index_t> seen) {
  if (wc::thread_index() != count - 1) return;
  for (const auto i : wc::grid_stride(count)) seen[0] = i;
  seen[1] = wc::thread_count();
}

TEST(Launch, ThreadIndicesDoNotWrap) {
  if (on_cpu_device()) GTEST_SKIP() << "2^32 threads need a GPU";
  const wc::index_t count = (1LL << 32) + 5;
  wc::buffer<wc::index_t> seen(2);
  WC_LAUNCH(find_last, wc::cover(count), count, seen);
  EXPECT_EQ(seen.to_host(), (std::vector<wc::index_t>{count - 1, (1LL << 32) + 256}));
}

std::string refusal_of(wc::shape shape) {
  const std::string report = thrown_by<wc::cuda_error>([&] { WC_LAUNCH(visit_all<48, int>, shape, {}); });
  EXPECT_CONTAINS(report, "error[invalid-launch]");
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  return report;
}

TEST(Launch, ExplainsAnInvalidShape) {
  EXPECT_CONTAINS(refusal_of({0, 32}), "grid.x is 0, but must be at least 1");
  EXPECT_CONTAINS(refusal_of(wc::cover(-3)), "must be at least 1");
  EXPECT_CONTAINS(refusal_of({{1, 65536}, 32}), "grid.y is 65,536, but the device allows at most 65,535");
  EXPECT_CONTAINS(refusal_of({(1LL << 32) + 1, 32}), "grid.x is 4,294,967,297, but the device allows");
  EXPECT_CONTAINS(refusal_of({1, {64, 32}}), "2,048 threads, but the device allows at most 1,024");
  EXPECT_CONTAINS(refusal_of({1, 128}), "128 threads, but this kernel allows at most 48");
  EXPECT_CONTAINS(refusal_of({1, 32, 50000}), "cudaFuncAttributeMaxDynamicSharedMemorySize");
  EXPECT_CONTAINS(refusal_of({1, 32, 1 << 20}), "1,048,576 bytes of dynamic shared memory, but the device");
  WC_LAUNCH(do_nothing, {1, 1024, 49152});
  EXPECT_SILENT();
}

__global__ void fill_dynamic_shared(int words) {
  extern __shared__ int storage[];
  unsigned bytes = 0;
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
  wc::view(storage, bytes / sizeof(int))[words - 1] = 1;
}

TEST(Launch, PassesSharedMemoryAndDoesNotWait) {
  WC_LAUNCH(fill_dynamic_shared, wc::cover(1, 1).with_shared_bytes(40), 10);
  EXPECT_SILENT();
  EXPECT_NO_THROW(WC_LAUNCH(fill_dynamic_shared, wc::cover(1, 1).with_shared_bytes(40), 11));
  EXPECT_NO_THROW(WC_LAUNCH(do_nothing, {1, 1}));
  EXPECT_EQ(only_finding().message, "a view, index 10, extent 10");
}

TEST(Launch, ThrowsAtOnceWhenLaunchesAreSynchronous) {
  const bool previous = wc::set_synchronous_launches(true);
  EXPECT_NO_THROW(WC_LAUNCH(fill_dynamic_shared, {1, 1, 4}, 1));
  EXPECT_THROW(WC_LAUNCH(fill_dynamic_shared, {1, 1, 4}, 2), wc::kernel_error);
  wc::set_synchronous_launches(previous);
}

__global__ void wait_for_host(const volatile int* flag) {
  while (*flag == 0) __nanosleep(100);
}

TEST(Launch, ReturnsWhileItsKernelRuns) {
  if (on_cpu_device()) GTEST_SKIP() << "the CPU device may finish a kernel before its launch returns";
  wc::pinned_buffer<int> flag(std::vector<int>{0});
  cudaStream_t stream = nullptr;
  WC_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  WC_LAUNCH(wait_for_host, {1, 1, 0, stream}, flag.data());
  wc::synchronize(cudaStreamPerThread);
  EXPECT_EQ(cudaStreamQuery(stream), cudaErrorNotReady);
  *static_cast<volatile int*>(flag.data()) = 1;
  wc::synchronize(stream);
  WC_CUDA(cudaStreamDestroy(stream));
}

TEST(Calls, ThrowWithTextPlaceAndName) {
  const int line = __LINE__ + 2;
  try {
    WC_CUDA(cudaSetDevice(1000));
    FAIL() << "nothing was thrown";
  } catch (const wc::cuda_error& error) {
    EXPECT_EQ(error.code(), cudaErrorInvalidDevice);
    EXPECT_CONTAINS(error.what(),
                    "error[api-error]: `cudaSetDevice(1000)` failed with cudaErrorInvalidDevice");
    EXPECT_CONTAINS(error.what(), "launch_test.cu:" + std::to_string(line));
  }
  EXPECT_NO_THROW(WC_CUDA(cudaGetLastError()));
}

template <class T>
__global__ void reduce(wc::view<const T> values, wc::view<T> results) {
  for (const auto i : wc::grid_stride(values.size())) {
    wc::atomic_add(&results[0], values[i]);
    wc::atomic_min(&results[1], values[i]);
    wc::atomic_max(&results[2], values[i]);
  }
}

template <class T>
void test_atomics() {
  const auto reduced = [](const std::vector<T>& values) {
    const wc::buffer<T> input(values);
    wc::buffer<T> results(std::vector<T>{0, NAN, NAN});
    WC_LAUNCH(reduce<T>, wc::cover(values.size()), input, results);
    return results.to_host();
  };
  std::vector<T> values(1000);
  std::generate(values.begin(), values.end(),
                [next = 0]() mutable { return T(next++ * 37 % 1000 - 700) / 2; });
  EXPECT_EQ(reduced(values), (std::vector<T>{-100250, -350, 149.5}));
  const std::vector<T> zeros = reduced({0.0, -0.0, NAN, 0.0});
  EXPECT_TRUE(zeros[1] == 0 && std::signbit(zeros[1]));
  EXPECT_TRUE(zeros[2] == 0 && !std::signbit(zeros[2]));
}

TEST(Atomics, OfFloats) { test_atomics<float>(); }
TEST(Atomics, OfDoubles) { test_atomics<double>(); }

}  // namespace
