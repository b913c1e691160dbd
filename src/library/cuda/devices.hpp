// The process's CUDA devices, and waiting for them.
#pragma once

#include "library/cuda/channel.hpp"
#include "library/delivery.hpp"

namespace warpcheck::library::cuda {

// Null for a number that is no device's.
Channel* channel_of(int device);

// -1 where CUDA cannot start.
int current_device(const Api& api);

struct Waited {
  Failures checks;
  int error = 0;
};

// Waits for the current device, or for one of its streams, and takes its records.
Waited wait(const Api& api, std::optional<CUstream_st*> stream);

// Throws a cuda_error. If a kernel's fault is the cause, the records that outlived it come first.
[[noreturn]] void throw_call_error(const Api& api, int error, const std::string& call,
                                   const report::Frame& place);

// Waits, then delivers what was found.
void synchronize(const Api& api, std::optional<CUstream_st*> stream, const std::string& call,
                 const report::Frame& place);

// Grows whenever code is loaded or unloaded, after which an address may mean something else.
uint64_t code_version();

}  // namespace warpcheck::library::cuda
