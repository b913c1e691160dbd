// The kernels and variables that nvcc's generated code has registered, by their addresses in host code.
#pragma once

#include "api/runtime/calls.hpp"

namespace warpcheck::runtime {

// A KernelSymbol's own address stands for it too, as the handle that cudaGetKernel or a module gives.
KernelSymbol& kernel_at(const void* host_function);
machine::Allocation& storage_of_symbol(Call& call, const void* symbol);

}  // namespace warpcheck::runtime
