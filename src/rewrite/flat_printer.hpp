// Prints a routine's flat instructions as they are to stand in a twin. Registers and variables get new names,
// since their scopes are gone.
#pragma once

#include "rewrite/text.hpp"
#include "rewrite/twin.hpp"

namespace warpcheck::rewrite {

// `.shared .align 4 .b8 name[16]`
std::string declaration_of(const ptx::Variable& variable, ptx::Space space, std::string_view name);
std::string name_of_routine(const KernelCode& code, uint32_t routine);

class FlatPrinter {
 public:
  FlatPrinter(const KernelCode& code, const Routine& routine, const Twin& twin, Text& text)
      : code_(code), routine_(routine), twin_(twin), text_(text) {}

  // The function's first line, and the declarations that open its body.
  std::string heading() const;
  std::string declarations() const;

  // This and the next may first write instructions that fetch an address.
  std::string operand(const ptx::Operand& operand);
  // In the object's own space, or else as a generic address.
  std::string address_of(uint32_t object, int bits, bool is_generic);
  std::string guard_of(const ptx::Instruction& instruction);
  static std::string label_of(uint32_t instruction) { return fmt::format("$at_{}", instruction); }

  // The guard is a predicate with its sign, or empty.
  void print(uint32_t index, const std::string& guard);
  // The functions that stand in for the calls through pointers that have been printed.
  const std::string& dispatchers() const { return dispatchers_; }

 private:
  std::string name_of_variable(uint32_t index) const;
  std::string named(const ptx::Operand& name);
  std::string list(const std::vector<ptx::Operand>& parts, std::string_view separator = ", ");
  std::string mnemonic_of(const ptx::Instruction& instruction) const;
  uint32_t routine_index() const;
  bool print_own_call(const ptx::Instruction& call, const std::string& lead);
  void print_call(const std::string& lead, const std::string& results, const std::string& callee,
                  const std::string& arguments);
  std::string add_dispatcher(const ptx::Instruction& call, std::span<const ptx::Operand> results,
                             std::span<const ptx::Operand> arguments);

  const KernelCode& code_;
  const Routine& routine_;
  const Twin& twin_;
  Text& text_;
  std::string dispatchers_;
};

}  // namespace warpcheck::rewrite
