// Touches of a reservation's parts that are not mapped, or do not allow them.
#pragma once

#include "detect/reporter.hpp"

namespace warpcheck::detect {

Kind kind_of(const machine::Gap& gap);
// `deed` begins the message, as in "write of 4 bytes through argument 1".
void describe_gap(Finding& finding, const std::string& deed, const machine::Gap& gap,
                  const machine::Allocation& reservation, const Reporter& reporter);

}  // namespace warpcheck::detect
