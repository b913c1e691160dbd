// What reports call an access.
#pragma once

#include "detect/target.hpp"

namespace warpcheck::detect {

inline bool is_instruction(const machine::Site& site, std::string_view start) {
  return site.instruction != nullptr && site.instruction->mnemonic.starts_with(start);
}

// "write", or "asynchronous write" for one that goes on after its instruction.
inline std::string name_of_access(const machine::AccessMode& mode, const machine::Site& site) {
  if (is_instruction(site, "wgmma")) return "a wgmma's read";
  if (is_instruction(site, "mbarrier") && mode.action == machine::Action::update) return "mbarrier update";
  return (mode.is_bulk ? "asynchronous " : "") + std::string(name_of(mode.action));
}

}  // namespace warpcheck::detect
