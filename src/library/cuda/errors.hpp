// CUDA's error codes as findings.
#pragma once

#include <warpcheck/detail/cuda_abi.hpp>

#include "library/failure.hpp"
#include "library/launches.hpp"

namespace warpcheck::library::cuda {

constexpr int kSuccess = 0;
constexpr int kInvalidConfiguration = 9;

// Whether some earlier kernel caused the error, and ended the context with it.
bool is_kernel_fault(int error);

// For a kernel's fault, lists the launches that may be to blame.
Failure describe_error(const detail::cuda_api& api, int error, const std::string& call, report::Stack stack,
                       const LaunchHistory* history);

// Nothing if the shape is within the limits.
std::optional<Failure> explain_shape(const LaunchSite& site, const shape& launched,
                                     const detail::launch_limits& limits);

}  // namespace warpcheck::library::cuda
