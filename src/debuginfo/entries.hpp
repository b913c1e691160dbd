// Reads DWARF's entries, which are alike for host and device code.
#pragma once

#include <elfutils/libdw.h>

#include <functional>
#include <string_view>

#include "debuginfo/variable.hpp"

namespace warpcheck::debuginfo {

// Empty if the entry has no such attribute.
std::string_view text_of(Dwarf_Die& entry, unsigned attribute);
// The mangled name, or the plain one where there is no other.
std::string_view symbol_of(Dwarf_Die& function);

// `visit` returns whether to go on into the child's own children.
void for_each_below(Dwarf_Die& parent, const std::function<bool(Dwarf_Die&)>& visit);

// A reference is described as what it refers to if `follows_references` is set, and otherwise as a pointer.
Variable variable_of(Dwarf_Die& entry, bool follows_references = false);
std::vector<Variable> parameters_of(Dwarf_Die& function, bool follows_references = false);

}  // namespace warpcheck::debuginfo
