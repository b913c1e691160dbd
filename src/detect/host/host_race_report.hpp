#pragma once

#include "detect/host/host_races.hpp"

namespace warpcheck::detect {

void report_host_race(Reporter& reporter, const machine::Memory& memory, const HostRace& race);

}  // namespace warpcheck::detect
