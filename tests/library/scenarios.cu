// Whole programs, for what takes a process of its own: exits, signals, dead contexts and first calls.
// scenarios.py says what each must do. With a second argument, a scenario is its corrected twin.
#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <map>
#include <thread>

#include <warpcheck/warpcheck.hpp>

namespace wc = warpcheck;

namespace {

int limit = 5;

__global__ void check_threads(int below) { WC_ASSERT(threadIdx.x < below); }
__global__ void store_through(int* pointer) { *pointer = 1; }
__global__ void trap_on_null(int* pointer) {
  if (pointer == nullptr) __trap();
}
__global__ void do_nothing() {}

__global__ void check_then_trap(int below) {
  if (!WC_EXPECT(threadIdx.x < below)) __trap();
}

// The library does not see a launch that is made without `<<<>>>`.
void launch_unseen(void (*kernel)(int)) {
  void* arguments[] = {&limit};
  cudaLaunchKernel(reinterpret_cast<const void*>(kernel), 1, 8, arguments, 0, nullptr);
}

int uncollected() {
  check_threads<<<1, 8>>>(limit);
  return 0;
}

int unseen() {
  launch_unseen(check_threads);
  return 0;
}

int own_status() { return uncollected() + 7; }

template <void (*End)(int)>
int ends_suddenly() {
  uncollected();
  cudaDeviceSynchronize();
  End(0);
  return 2;
}

void abort_if_faulty(int status) { limit == 8 ? std::exit(status) : std::abort(); }

int exit_from_thread() {
  std::thread([] { std::exit(uncollected()); }).join();
  return 2;
}

int reset_before_exit() {
  uncollected();
  cudaDeviceSynchronize();
  return cudaDeviceReset();
}

int host_only() {
  WC_EXPECT(7 < limit);
  return 0;
}

int collected() {
  uncollected();
  wc::synchronize();
  std::puts("went on");
  return 0;
}

int synchronous() {
  WC_LAUNCH(check_threads, {1, 8}, limit);
  std::puts("went on");
  return 0;
}

int first_launch_in_capture() {
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t runnable = nullptr;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  check_threads<<<1, 8, 0, stream>>>(limit);
  WC_CUDA(cudaStreamEndCapture(stream, &graph));
  WC_CUDA(cudaGraphInstantiate(&runnable, graph, 0));
  WC_CUDA(cudaGraphLaunch(runnable, stream));
  wc::synchronize(stream);
  return 0;
}

int trap_after_check() {
  WC_CUDA(cudaFree(nullptr));
  launch_unseen(check_then_trap);
  wc::synchronize();
  return 0;
}

template <void (*Fault)(int*)>
int later_fault() {
  wc::buffer<int> cell(1);
  WC_LAUNCH(do_nothing, {7, 1});
  WC_CUDA(cudaDeviceSynchronize());
  launch_unseen(check_threads);
  for (int repeat = 0; repeat < 2; ++repeat) do_nothing<<<2, 1>>>();
  WC_LAUNCH(Fault, {1, 1}, limit == 8 ? cell.data() : nullptr);
  WC_CUDA(cudaDeviceSynchronize());
  return 0;
}

int no_cuda_call() { return dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD) == nullptr ? 0 : 2; }

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, int (*)()> scenarios = {{"uncollected", uncollected},
                                                      {"unseen", unseen},
                                                      {"own_status", own_status},
                                                      {"_exit", ends_suddenly<_exit>},
                                                      {"quick_exit", ends_suddenly<std::quick_exit>},
                                                      {"abort", ends_suddenly<abort_if_faulty>},
                                                      {"exit_from_thread", exit_from_thread},
                                                      {"reset_before_exit", reset_before_exit},
                                                      {"host_only", host_only},
                                                      {"collected", collected},
                                                      {"synchronous", synchronous},
                                                      {"first_launch_in_capture", first_launch_in_capture},
                                                      {"trap_after_check", trap_after_check},
                                                      {"later_trap", later_fault<trap_on_null>},
                                                      {"illegal_access", later_fault<store_through>},
                                                      {"no_cuda_call", no_cuda_call}};
  if (argc > 2) limit = 8;
  try {
    return scenarios.at(argv[1])();
  } catch (const wc::error& error) {
    std::printf("caught:\n%s", error.what());
    return 3;
  }
}
