#pragma once

#include "detect/race/stream_races.hpp"

namespace warpcheck::detect {

void report_stream_race(Reporter& reporter, const machine::Memory& memory, const StreamOperation& operation,
                        const StreamOperation& earlier, const Footprint::Overlap& overlap);

}  // namespace warpcheck::detect
