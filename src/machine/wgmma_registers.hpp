// Watches the registers that wgmma works on while other instructions go on.
//
// Compilers copy those registers freely, even while a product is in flight, and ptxas removes the copies. So
// a mov is no fault. Its result stands for the same operand, and only other instructions count as uses.
#pragma once

#include "machine/lowering.hpp"

namespace warpcheck::machine {

class WgmmaRegisters {
 public:
  WgmmaRegisters(Lowering& lowering, Code& code);

  // Emits an op that checks the instruction being lowered, if that touches such a register.
  void emit_check();

 private:
  void watch(const ptx::Operand& operand);
  void append_numbers(const ptx::Operand& operand, std::vector<uint32_t>& numbers) const;

  Lowering& lowering_;
  Code& code_;
  // For each of the body's registers, its number among those that the kernel watches. Empty if none is.
  std::vector<std::optional<uint32_t>> numbers_;
  std::vector<uint32_t> unfollowed_;
};

}  // namespace warpcheck::machine
