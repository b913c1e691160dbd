#pragma once

#include <vector_types.h>

#include "api/runtime/calls.hpp"
#include "device/launches.hpp"

namespace warpcheck::runtime {

LaunchRequest request_of(const void* function, dim3 grid, dim3 block, void** arguments, size_t shared,
                         void** extra = nullptr);
LaunchRequest request_of(const cudaLaunchConfig_t& config, const void* function, void** arguments = nullptr,
                         void** extra = nullptr);
void apply_attribute(LaunchRequest& request, const cudaLaunchAttribute& attribute);
void set_kernel_attribute(Call& call, KernelSymbol& kernel, int attribute, int value);

}  // namespace warpcheck::runtime
