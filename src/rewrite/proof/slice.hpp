// The registers that a routine's addresses and branches depend on. A proof follows no others.
#pragma once

#include "rewrite/kernel_code.hpp"

namespace warpcheck::rewrite {

struct Slice {
  static constexpr uint32_t kSteady = UINT32_MAX;

  Slice(const KernelCode& code, const Routine& routine);

  std::vector<bool> has_register;
  // A steady register has one definition, which comes before each use on every path. Each of the others has a
  // slot, since its value depends on the path.
  std::vector<uint32_t> slot_of;
  std::vector<uint32_t> register_in_slot;
};

}  // namespace warpcheck::rewrite
