// Where a pointer can have come from. The answer is read from the code alone, by following the definitions
// of its register backwards through copies and address arithmetic.
#pragma once

#include "ptx/analysis/def_use.hpp"

namespace warpcheck::ptx {

// Eight bytes of a kernel's parameter: a pointer, or an offset that is added to one.
struct ParameterField {
  uint32_t index = 0;
  uint32_t offset = 0;  // Within a struct.

  bool operator==(const ParameterField&) const = default;
};

struct PointerSources {
  std::vector<ParameterField> parameters;
  std::vector<const Operand*> names;  // The operands, of kind variable or symbol, whose address is taken.
  bool has_unknown = false;           // For example, a pointer that was read from memory.
};

PointerSources sources_of(const Operand& pointer, const Function& function, const Body& body,
                          const DefUse& def_use);

// The base of the instruction's address in brackets. Null if it has no address, or more than one.
const Operand* accessed_pointer(const Instruction& instruction);

}  // namespace warpcheck::ptx
