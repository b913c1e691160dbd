// The behavioural suite's CUDA back end.
#include <map>

#include <warpcheck/warpcheck.hpp>

#include "backend.hpp"

namespace wc = warpcheck;

#define KERNEL(name)                                                                                       \
  static __global__ void name([[maybe_unused]] wc::view<const int> in, [[maybe_unused]] wc::view<int> out, \
                              [[maybe_unused]] int n)
#define HELPER(name) static __device__ int name(wc::view<const int> in, int i)
#define CALL(name, i) name(in, i)
#define AT(array, i) (array)[i]
#define TILE(name) __shared__ int name[4][8]
#define TILE_AT(name, y, x) wc::view(name).labeled(#name)(y, x)
#define BARRIER() __syncthreads()
#define GLOBAL_X static_cast<int>(wc::thread_index())
#define GLOBAL_Y static_cast<int>(wc::thread_index(wc::axis::y))
#define LOCAL_X static_cast<int>(threadIdx.x)
#include "kernels.h"

namespace backend {
namespace {

wc::buffer<int> in;
wc::buffer<int> out;

}  // namespace

const language in_use = language::cuda;

void start(const job& work) {
#define ENTRY(name) {#name, name},
  const std::map<std::string, decltype(&gather)> kernels{EACH_KERNEL(ENTRY)};
  in = wc::buffer<int>(work.in);
  out = wc::buffer<int>(std::vector<int>(work.out_size));
  WC_LAUNCH(kernels.at(work.kernel), work.shape, in, out, work.n);
}

void synchronize() { wc::synchronize(); }
std::vector<int> output() { return out.to_host(); }
wc::array_comparison compare_output(const std::vector<int>& expected) { return wc::compare(out, expected); }

}  // namespace backend
