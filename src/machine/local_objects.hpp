// Lays out the separate objects of a function's local memory.
#pragma once

#include <unordered_map>

#include "machine/code.hpp"
#include "ptx/analysis/depot.hpp"

namespace warpcheck::machine {

class LocalObjects {
 public:
  // Fills in the code's local objects and size.
  explicit LocalObjects(Code& code);

  // The distance from the frame's address to one of the body's variables.
  uint64_t displacement_of(uint32_t variable) const { return displacements_.at(variable); }
  // If `base` is the stack pointer, returns the displacement that reaches the right object. Otherwise returns
  // `offset`.
  int64_t adjusted(const ptx::Operand& base, int64_t offset) const;

 private:
  void place(uint32_t variable, const std::vector<uint32_t>& offsets);

  Code& code_;
  const ptx::Depot depot_;
  std::unordered_map<uint32_t, uint64_t> displacements_;
};

}  // namespace warpcheck::machine
