#pragma once

#include "detect/race/stream_races.hpp"

namespace warpcheck::detect {

// The name of the operation with which a pool hands a freed block to another owner.
inline constexpr std::string_view kReuseOfFreedMemory = "the next owner of a block that is freed here";

// "kernel scale", or the name of the call.
std::string name_of(const StreamOperation& operation);
report::Stack stack_of_issue(Reporter& reporter, const StreamOperation& operation);
report::Stack stack_of_touch(Reporter& reporter, const StreamOperation& operation, const Touch& touch);

void report_stream_race(Reporter& reporter, const machine::Memory& memory, const StreamOperation& operation,
                        const StreamOperation& earlier, const Footprint::Overlap& overlap);

}  // namespace warpcheck::detect
