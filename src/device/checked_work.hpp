// Work on checked ranges: a host function that takes its turn on a stream in place of kernels.
#pragma once

#include "device/execution/checked_memory.hpp"
#include "device/streams.hpp"

namespace warpcheck::device {

// The function runs on any thread, holds the process's lock, and so must not make a call of its own. If the
// stream is capturing, the result is null, and the function runs at each launch of the graph.
OperationPtr submit_checked(Call& call, StreamHandle stream, CheckedWork::Function function);

// The same, but the function has returned when this does, and the program learns nothing from that wait. The
// caller may go on to use the pointers that the function was given, unless an operand was faulty. Returns
// false if the function was not called, since a kernel has failed. It cannot be captured.
bool run_checked(Call& call, StreamHandle stream, const CheckedWork::Function& function);

}  // namespace warpcheck::device
