#pragma once

#include "api/runtime/calls.hpp"
#include "device/memory/pools.hpp"

namespace warpcheck::runtime {

// The device whose memory a graph's allocation takes.
int device_of(const cudaMemPoolProps& properties);
std::vector<AccessGrant> grants_of(const cudaMemAccessDesc* descriptions, size_t count);
unsigned access_flags_of(machine::Allocation::Permission permission);

}  // namespace warpcheck::runtime
