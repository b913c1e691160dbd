// The queues whose kernels may have failed, each with its log.
#pragma once

#include <functional>

#include "library/opencl/calls.hpp"

namespace warpcheck::library::opencl {

// Calls `enqueue` with the queue's log. No collection can take that log meanwhile.
void with_log_of(const Caller& caller, _cl_command_queue* queue,
                 const std::function<void(_cl_mem*)>& enqueue);

}  // namespace warpcheck::library::opencl
