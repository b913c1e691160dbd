// What each instruction makes of what is known of its operands. One that is not modelled gives anything.
#pragma once

#include "rewrite/proof/arithmetic.hpp"

namespace warpcheck::rewrite {

// 0 for a type that is no integer and no predicate.
int bits_in(ptx::Type type);

class Semantics {
 public:
  // What is known of a register. It is never null.
  using Registers = std::function<Known(uint32_t reg)>;

  Semantics(const KernelCode& code, const Routine& routine, const LaunchShape& shape, Atoms& atoms,
            std::vector<Premise>& premises)
      : code_(code), routine_(routine), shape_(shape), atoms_(atoms), premises_(premises) {}

  // Whether the instruction's results depend on the values of its operands, as far as this class can tell.
  static bool is_modelled(const ptx::Instruction& instruction);

  Known value_of(const ptx::Operand& operand, int bits, const Registers& registers);
  // The value that the instruction gives to one of the registers that it writes.
  Known result_of(const ptx::Instruction& instruction, uint32_t reg, const Registers& registers,
                  const Facts& facts);

 private:
  class Evaluation;

  Form address_of(uint32_t object, bool is_generic);
  Form special(const ptx::Operand& name);
  Form once(const std::string& name, Range range);
  Known argument_at(uint32_t offset, IntegerType type, int bits);

  const KernelCode& code_;
  const Routine& routine_;
  const LaunchShape& shape_;
  Atoms& atoms_;
  std::vector<Premise>& premises_;
  std::map<std::pair<Root, bool>, uint32_t> pointers_;
  std::map<std::string, Form> invariants_;
};

}  // namespace warpcheck::rewrite
