// Parses the outer level of a module. Each node goes to a callback, so that a reader which needs only a
// summary never holds the whole tree.
#pragma once

#include <functional>

#include "ptx/tree/nodes.hpp"

namespace warpcheck::ptx::tree {

// The bodies of functions and the contents of sections are skipped, and only their text is noted.
void for_each_directive(std::string_view module_text, const std::function<void(Directive&&)>& take);

void for_each_entry(std::string_view module_text, const Section& section,
                    const std::function<void(SectionEntry&&)>& take);

}  // namespace warpcheck::ptx::tree
