#pragma once

#include "cudart/registry.hpp"

namespace warpcheck::cudart {

// As a program or library is unloaded, hands the command its counts, if they are wanted.
void save_coverage(Binary& binary);

}  // namespace warpcheck::cudart
