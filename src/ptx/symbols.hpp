// Works out what the tree's declarations mean: the size, alignment and limits of variables and functions.
// What the machine cannot run throws ptx::Error, with a line number in `module_text`.
#pragma once

#include "ptx/body.hpp"
#include "ptx/tree/nodes.hpp"

namespace warpcheck::ptx {

Variable variable_of(std::string_view module_text, Linkage linkage, const tree::Storage& storage,
                     const tree::Declarator& declarator);

Function function_of(std::string_view module_text, const tree::Function& node);

}  // namespace warpcheck::ptx
