// Checked calls to the CUDA runtime, and waiting for kernels.
#pragma once

#include <warpcheck/detail/cuda_api.hpp>
#include <warpcheck/findings.hpp>

// Throws wc::cuda_error unless the call returns cudaSuccess.
#define WC_CUDA(...) \
  ::warpcheck::detail::check_result((__VA_ARGS__), #__VA_ARGS__, ::warpcheck::detail::source_place::current())

namespace warpcheck {
namespace detail {

WC_DETAIL_HIDDEN inline void check_result(cudaError_t result, const char* text, source_place place) {
  check_call(linked_runtime::api(), result, text, place);
}

}  // namespace detail

// Waits for the current device, and acts on what failed there and on the host.
WC_DETAIL_HIDDEN inline void synchronize(detail::source_place place = detail::source_place::current()) {
  detail::synchronize_device(detail::linked_runtime::api(), place);
}

// Waits for one stream. If anything has failed on the device, this waits for all of it, to count exactly.
WC_DETAIL_HIDDEN inline void synchronize(cudaStream_t stream,
                                         detail::source_place place = detail::source_place::current()) {
  detail::synchronize_stream(detail::linked_runtime::api(), detail::resolved(stream), place);
}

}  // namespace warpcheck
