// No failure is lost or miscounted, however many there are and wherever they come from.
#include <dlfcn.h>

#include <atomic>
#include <filesystem>
#include <thread>

#include "support.hpp"

extern "C" void fail_in_library(int threads);

namespace {

__global__ void fail_unless(bool holds) { WC_ASSERT(holds); }

__global__ void noisy_and_quiet() {
  const wc::index_t i = wc::thread_index();
  WC_EXPECT(i < 0, "{} {} {}", i, i + 1, i + 2);
  WC_EXPECT(i != wc::thread_count() - 1);
}

TEST(Records, ANoisySiteIsCountedExactlyAndCrowdsOutNoOther) {
  const wc::index_t threads = on_cpu_device() ? 1 << 14 : 1 << 30;
  WC_LAUNCH(noisy_and_quiet, wc::cover(threads, 256));
  const std::vector<wc::finding> findings = wc::take_findings();
  ASSERT_EQ(findings.size(), 2U) << reports_of(findings);
  EXPECT_EQ(findings[0].count, static_cast<uint64_t>(threads));
  EXPECT_EQ(findings[1].count, 1U);
  const wc::index_t first = findings[0].block.x * 256 + findings[0].thread.x;
  EXPECT_CONTAINS(findings[0].message, "`" + std::to_string(first) + " < 0`: " + std::to_string(first) + " " +
                                           std::to_string(first + 1) + " " + std::to_string(first + 2));
}

__global__ void overrun_each(wc::view<const wc::view<int>> views) { views[wc::thread_index()][0] = 1; }

// Each label makes a site of its own.
std::vector<wc::finding> fail_at_sites(int sites) {
  std::vector<wc::view<int>> views(sites);
  for (int site = 0; site < sites; ++site) views[site] = views[site].labeled(std::to_string(site).c_str());
  const wc::buffer<wc::view<int>> on_device(views);
  overrun_each<<<sites / 8, 8>>>(on_device);
  return wc::take_findings();
}

TEST(Records, SitesPastTheLimitAreStillCounted) {
  EXPECT_EQ(fail_at_sites(1000).size(), 1000U);
  const std::vector<wc::finding> findings = fail_at_sites(1040);
  ASSERT_GT(findings.size(), 1000U);
  EXPECT_CONTAINS(findings.back().message, "more sites than there was room");
  EXPECT_EQ(findings.back().count + findings.size() - 1, 1040U);
}

__global__ void require_below(int value, int limit) { WC_ASSERT(value < limit); }

TEST(Records, EachCollectionStartsAfresh) {
  for (int round = 1; round <= 3; ++round) {
    require_below<<<round, 2>>>(round, 0);
    require_below<<<round, 2>>>(round + 10, 0);
    const wc::finding finding = only_finding();
    EXPECT_EQ(finding.values, std::to_string(round) + " < 0");
    EXPECT_EQ(finding.count, 4U * round);
  }
}

TEST(Records, ComeFromSharedLibrariesEvenUnloadedOnes) {
  fail_in_library(0);
  EXPECT_SILENT();
  fail_in_library(3);
  EXPECT_EQ(only_finding().count, 3U);

  const auto path = std::filesystem::canonical("/proc/self/exe").replace_filename("liblibrary_plugin.so");
  void* plugin = dlopen(path.c_str(), RTLD_NOW);
  ASSERT_NE(plugin, nullptr) << dlerror();
  reinterpret_cast<void (*)(int)>(dlsym(plugin, "fail_in_library"))(5);
  dlclose(plugin);
  const wc::finding finding = only_finding();
  EXPECT_EQ(finding.count, 5U);
  EXPECT_EQ(finding.kernel, "library_kernel");
}

TEST(Records, ComeFromEveryRunOfACapturedGraph) {
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t runnable = nullptr;
  WC_CUDA(cudaStreamCreate(&stream));
  WC_CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  WC_LAUNCH(fail_unless, {1, 3, 0, stream}, false);
  require_below<<<1, 5, 0, stream>>>(0, 1);
  WC_CUDA(cudaStreamEndCapture(stream, &graph));
  WC_CUDA(cudaGraphInstantiate(&runnable, graph, 0));
  EXPECT_SILENT();
  for (unsigned runs = 1; runs <= 2; ++runs) {
    for (unsigned run = 0; run < runs; ++run) WC_CUDA(cudaGraphLaunch(runnable, stream));
    const wc::finding finding = only_finding();
    EXPECT_EQ(finding.count, 3 * runs);
    EXPECT_EQ(finding.kernel, "fail_unless");
  }
  WC_CUDA(cudaGraphExecDestroy(runnable));
  WC_CUDA(cudaGraphDestroy(graph));
  WC_CUDA(cudaStreamDestroy(stream));
}

TEST(Records, AddUpOverHostThreadsThatLaunchAndCollectAtOnce) {
  constexpr int kThreads = 4;
  constexpr int kLaunches = 25;
  std::atomic<uint64_t> total = 0;
  const auto previous = wc::set_failure_handler([&](const wc::finding& finding) {
    EXPECT_EQ(finding.expression, "holds");
    total += finding.count;
  });
  std::vector<std::thread> threads(kThreads);
  for (std::thread& thread : threads) {
    thread = std::thread([] {
      cudaStream_t stream = nullptr;
      WC_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
      for (int launch = 0; launch < kLaunches; ++launch) {
        WC_LAUNCH(fail_unless, {3, 33, 0, stream}, false);
        if (launch % 4 == 0) wc::synchronize(stream);
      }
      WC_CUDA(cudaStreamDestroy(stream));
    });
  }
  for (std::thread& thread : threads) thread.join();
  wc::synchronize();
  wc::set_failure_handler(previous);
  EXPECT_EQ(total, uint64_t{kThreads} * kLaunches * 99);
}

TEST(Records, StayWithTheirDevice) {
  int devices = 0;
  WC_CUDA(cudaGetDeviceCount(&devices));
  if (devices < 2) GTEST_SKIP() << "needs two devices";
  WC_CUDA(cudaSetDevice(1));
  require_below<<<1, 1>>>(1, 0);
  WC_CUDA(cudaSetDevice(0));
  require_below<<<1, 1>>>(0, 0);
  EXPECT_CONTAINS(thrown_by<wc::kernel_error>([] { wc::synchronize(); }), "`0 < 0`");
  EXPECT_CONTAINS(thrown_by<wc::kernel_error>([] { wc::synchronize_all(); }), "`1 < 0`");
  int current = -1;
  WC_CUDA(cudaGetDevice(&current));
  EXPECT_EQ(current, 0);
}

TEST(Records, OutliveADeviceReset) {
  require_below<<<1, 2>>>(1, 0);
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  ASSERT_EQ(cudaDeviceReset(), cudaSuccess);
  fail_unless<<<1, 3>>>(false);
  const std::vector<wc::finding> findings = wc::take_findings();
  ASSERT_EQ(findings.size(), 2U) << reports_of(findings);
  EXPECT_EQ(findings[0].count, 2U);
  EXPECT_EQ(findings[1].count, 3U);
}

}  // namespace
