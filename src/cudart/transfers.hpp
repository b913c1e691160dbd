// Carries out the work that only touches memory.
#pragma once

#include "cudart/work.hpp"
#include "detect/checker.hpp"

namespace warpcheck::cudart {

// Memory that has been freed since the work was issued is reported, and left alone.
detect::Footprint transfer(const Work& work, machine::Memory& memory, detect::Checker& checker);

// Takes a copy's pageable source into the work itself.
void stage(CopyWork& copy);

}  // namespace warpcheck::cudart
