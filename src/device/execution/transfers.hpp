// Carries out the work that only touches memory.
#pragma once

#include "detect/checker.hpp"
#include "device/work.hpp"

namespace warpcheck::device {

// Memory that has been freed since the work was issued is reported, and left alone.
detect::Footprint transfer(const Work& work, machine::Memory& memory, detect::Checker& checker);

// Takes a copy's pageable source into the work itself.
void stage(CopyWork& copy);

}  // namespace warpcheck::device
