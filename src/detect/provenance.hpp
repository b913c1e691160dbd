// The arguments and variables that an instruction's address can have come from. This is read from the code
// alone, so it costs nothing until there is a fault to explain.
#pragma once

#include "machine/kernel.hpp"
#include "ptx/analysis/pointer_sources.hpp"

namespace warpcheck::detect {

using ArgumentField = ptx::ParameterField;

struct Provenance {
  std::vector<ArgumentField> arguments;  // Pointers, or 64-bit offsets that are added to one.
  std::vector<const ptx::Variable*> variables;
  bool has_unknown = false;  // For example, a pointer that was read from memory.
};

// Works each one out once.
class Provenances {
 public:
  const Provenance& of(const machine::Kernel& kernel, const machine::Site& site);

 private:
  Provenance work_out(const machine::Kernel& kernel, const machine::Site& site);

  std::unordered_map<const machine::Site*, Provenance> by_site_;
  std::unordered_map<const ptx::Body*, ptx::DefUse> def_uses_;
};

}  // namespace warpcheck::detect
