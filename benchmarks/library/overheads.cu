// Times what the library adds on the host, and what failing costs.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <functional>

#include <warpcheck/warpcheck.hpp>

#include "unchecked_launch.hpp"

namespace wc = warpcheck;

namespace {

constexpr int kRounds = 201;
constexpr int kBatch = 200;  // Short enough that the launch queue never fills.

__global__ void take_views(wc::view<float> /*a*/, wc::view<float> /*b*/, wc::view<float> /*c*/) {}

__global__ void fail_everywhere() { WC_ASSERT(wc::thread_index() < 0); }

template <class Action>
double microseconds_of(const Action& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

struct contender {
  const char* name;
  std::function<void()> call;
  std::vector<double> samples = {};
};

// The contenders take turns, so that drift hits them alike. The first is the baseline.
void compare(std::vector<contender> contenders) {
  for (int round = 0; round < kRounds; ++round) {
    for (contender& each : contenders) {
      const double batch = microseconds_of([&] {
        for (int call = 0; call < kBatch; ++call) each.call();
      });
      each.samples.push_back(batch / kBatch);
      wc::synchronize();
    }
  }
  for (contender& each : contenders) {
    std::sort(each.samples.begin(), each.samples.end());
    const double median = each.samples[kRounds / 2];
    const double baseline = contenders.front().samples[kRounds / 2];
    std::printf("| %s | %.2f | %+.2f | %.2f |\n", each.name, median, median - baseline, median / baseline);
  }
}

}  // namespace

int main() {
  wc::buffer<float> data(32);
  cudaStream_t stream = nullptr;
  WC_CUDA(cudaStreamCreate(&stream));
  std::printf("| Call | µs | Added, µs | Ratio |\n| --- | --- | --- | --- |\n");
  compare({{"`<<<>>>` without the library", [&] { launch_without_library({}, stream); }},
           {"`<<<>>>` with it", [&] { take_views<<<1, 32, 0, stream>>>(data, data, data); }},
           {"`WC_LAUNCH`", [&] { WC_LAUNCH(take_views, wc::cover(32).on(stream), data, data, data); }}});
  compare({{"`cudaDeviceSynchronize`, idle", [] { cudaDeviceSynchronize(); }},
           {"`wc::synchronize`, idle", [] { wc::synchronize(); }}});

  std::printf("\n| Failing threads | Counted | Launch to findings, ms |\n| --- | --- | --- |\n");
  for (const long long threads : {1LL, 1LL, 1LL << 20, 1LL << 30, (1LL << 32) + 256}) {
    unsigned long long counted = 0;
    const double time = microseconds_of([&] {
      WC_LAUNCH(fail_everywhere, wc::cover(threads, std::min(threads, 256LL)));
      counted = wc::take_findings().at(0).count;
    });
    std::printf("| %lld | %llu | %.2f |\n", threads, counted, time / 1000);
  }
  WC_CUDA(cudaStreamDestroy(stream));
}
