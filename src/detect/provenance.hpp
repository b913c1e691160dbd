// Where an instruction's address can have come from, read from the code alone, so that it costs nothing
// until there is a fault to explain.
#pragma once

#include "machine/kernel.hpp"

namespace warpcheck::detect {

struct ArgumentField {
  uint32_t index = 0;
  uint32_t offset = 0;  // Within a struct.

  bool operator==(const ArgumentField&) const = default;
};

struct Provenance {
  std::vector<ArgumentField> arguments;  // Of 64 bits: pointers, or offsets added to one.
  std::vector<const ptx::Variable*> variables;
  bool has_unknown = false;  // Such as a pointer read from memory.
};

Provenance provenance_of(const machine::Kernel& kernel, const machine::Site& site);

}  // namespace warpcheck::detect
