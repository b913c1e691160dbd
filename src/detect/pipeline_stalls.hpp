// Says what the warps of a launch that hangs are waiting for, where that is an mbarrier or registers.
#pragma once

#include "detect/reporter.hpp"

namespace warpcheck::detect {

void explain_pipeline_stall(Finding& finding, std::span<const machine::Block* const> blocks);

}  // namespace warpcheck::detect
