// Lets an instruction that a guarded page has stopped go on: its pages are opened for a single step.
#pragma once

#include <ucontext.h>

#include "device/host_watch/host_watch.hpp"

namespace warpcheck::device {

// For the handler of SIGSEGV. Returns false if the fault is not of the watch's making.
bool let_through(HostWatch& watch, uint64_t address, ucontext_t& state);

}  // namespace warpcheck::device
