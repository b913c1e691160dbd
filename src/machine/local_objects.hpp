// Finds the separate objects in a function's local memory. The compiler packs a function's arrays into one
// variable, the depot, but takes each one's address as the stack pointer plus its offset, which shows where
// they begin.
#pragma once

#include <unordered_map>

#include "machine/code.hpp"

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
  void find_stack_pointers();
  std::vector<uint32_t> object_offsets() const;
  void place(uint32_t variable, const std::vector<uint32_t>& offsets);
  bool is_stack_pointer(const ptx::Operand& operand) const;

  Code& code_;
  std::optional<uint32_t> depot_;
  std::vector<uint32_t> stack_pointers_;
  std::vector<uint32_t> depot_offsets_;
  std::unordered_map<uint32_t, uint64_t> displacements_;
};

}  // namespace warpcheck::machine
