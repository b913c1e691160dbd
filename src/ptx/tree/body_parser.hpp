#pragma once

#include "ptx/tree/nodes.hpp"

namespace warpcheck::ptx::tree {

// Parses `body_text`, which includes its braces. Messages give line numbers in `module_text`.
Block parse_body(std::string_view module_text, std::string_view body_text);

}  // namespace warpcheck::ptx::tree
