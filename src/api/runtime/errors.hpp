#pragma once

#include <driver_types.h>

#include "device/error.hpp"

namespace warpcheck::runtime {

cudaError_t code_of(device::Error error);
const char* name_of(cudaError_t code);
const char* text_of(cudaError_t error);
// The calling thread's.
cudaError_t& last_error();

}  // namespace warpcheck::runtime
