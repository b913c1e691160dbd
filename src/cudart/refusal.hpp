// Ending a process that the CPU device cannot go on checking.
#pragma once

#include <string>

namespace warpcheck::cudart {

inline constexpr const char* kRemedyForNoPtx =
    "build it with `nvcc -arch=sm_80`, or add `-gencode arch=compute_80,code=compute_80`, so that PTX is "
    "embedded";

// Records the cause and the remedy, with the calling thread's stack.
[[noreturn]] void refuse(std::string message, std::string help);

// For a cause that has been recorded already.
[[noreturn]] void exit_unchecked();

}  // namespace warpcheck::cudart
