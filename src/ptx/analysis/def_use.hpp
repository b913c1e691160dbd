// Definitions and uses: which instructions write each register, and which read it.
#pragma once

#include <span>

#include "ptx/body.hpp"

namespace warpcheck::ptx {

struct OperandRole {
  bool is_read = false;
  bool is_written = false;
};

// What the instruction does to the registers in one of its operands.
OperandRole role_of(const Instruction& instruction, size_t operand);

// Calls `visit` with each register that the instruction reads, including its guard.
template <class Visit>
void for_each_use(const Instruction& instruction, const Visit& visit) {
  if (instruction.guard) visit(*instruction.guard);
  for (size_t index = 0; index < instruction.operands.size(); ++index) {
    if (role_of(instruction, index).is_read)
      for_each_part(instruction.operands[index], Operand::Kind::reg, visit);
  }
}

// Calls `visit` with each register that the instruction writes, or may write if it has a guard.
template <class Visit>
void for_each_definition(const Instruction& instruction, const Visit& visit) {
  for (size_t index = 0; index < instruction.operands.size(); ++index) {
    if (role_of(instruction, index).is_written)
      for_each_part(instruction.operands[index], Operand::Kind::reg, visit);
  }
}

// The definitions and uses of every register, without regard to control flow.
class DefUse {
 public:
  explicit DefUse(const Body& body);

  // These give the indices of instructions, in order. One that names the register twice is listed twice.
  std::span<const uint32_t> definitions(uint32_t reg) const { return definitions_.of(reg); }
  std::span<const uint32_t> uses(uint32_t reg) const { return uses_.of(reg); }

 private:
  // The lists of all registers share one array, since a large kernel has tens of thousands of them.
  struct Lists {
    std::vector<uint32_t> starts;
    std::vector<uint32_t> instructions;

    std::span<const uint32_t> of(uint32_t reg) const {
      return std::span(instructions).subspan(starts[reg], starts[reg + 1] - starts[reg]);
    }
  };

  template <class ForEach>
  static Lists collect(const Body& body, ForEach for_each);

  Lists definitions_;
  Lists uses_;
};

}  // namespace warpcheck::ptx
