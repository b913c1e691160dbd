// Where a failed check goes: the one place that knows which side, and which language, it runs in.
#pragma once

#include <warpcheck/detail/record.h>
#include <warpcheck/detail/config.hpp>

#if defined(__CUDACC__) && !defined(WC_DISABLE_CHECKS)
#include <warpcheck/detail/cuda_module.hpp>
#elif defined(SYCL_LANGUAGE_VERSION)
#include <warpcheck/detail/sycl_module.hpp>
#endif

// A kernel reaches record_failure through exactly one such function. Each further level of calls makes ptxas
// set registers aside, and past 32 a kernel loses occupancy.
#define WC_DETAIL_OUT_OF_LINE static WC_HOST_DEVICE __attribute__((noinline))

namespace warpcheck::detail {

WC_DETAIL_EXPORT void record_on_host(wc_word kind, wc_word line, const wc_item* items, wc_word item_count);
[[noreturn]] WC_DETAIL_EXPORT void stop_on_host(wc_word kind, wc_word line, const wc_item* items,
                                                wc_word item_count);

// On the host a fatal failure throws. On the device this returns, and end_thread() must follow.
template <bool IsFatal>
WC_DETAIL_INLINE void record_failure([[maybe_unused]] wc_word kind, [[maybe_unused]] wc_word line,
                                     [[maybe_unused]] const wc_item* items,
                                     [[maybe_unused]] wc_word item_count) {
#if !defined(__CUDA_ARCH__) && !defined(__SYCL_DEVICE_ONLY__)
  (IsFatal ? stop_on_host : record_on_host)(kind, line, items, item_count);
#elif !defined(WC_DISABLE_CHECKS)
  record_on_device(kind, line, items, item_count);
#endif
}

// Much of a check's speed comes from who knows that this does not return, and when. ptxas must know, or it
// would keep the kernel's registers across the call that records: hence an `exit` straight after that call.
// NVVM unrolls no loop that has a second way out, but moves a sum past later checks only if they are ways
// out. So it is told by a false assumption, which it cannot work out until it has unrolled loops.
WC_DETAIL_INLINE void end_thread() {
#ifdef __CUDA_ARCH__
  asm volatile("exit;" ::: "memory");
  unsigned sixteen = 2;
#pragma unroll
  for (int turn = 0; turn < 2; ++turn) sixteen *= sixteen;
  __builtin_assume(sixteen != 16);
#elif !defined(__SYCL_DEVICE_ONLY__)
  __builtin_unreachable();
#endif
}

}  // namespace warpcheck::detail
