// The ranges that the self-test launches.
#pragma once

#include "selftest/device.hpp"

namespace warpcheck::selftest {

std::vector<Launch> launches_for(const Abilities& abilities);

// "1021x7 work-items in groups of 31x7 at offset 1009x13"
std::string text_of(const Launch& launch);

}  // namespace warpcheck::selftest
