#pragma once

#include "ptx/tree/module.hpp"

namespace warpcheck::ptx::tree {

// Writes the module's nodes as PTX. A body or section that is still unparsed is parsed on the way, so this
// throws ptx::Error if one of them is damaged.
std::string print(const Module& module);

}  // namespace warpcheck::ptx::tree
