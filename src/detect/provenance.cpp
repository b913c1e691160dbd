#include "detect/provenance.hpp"

namespace warpcheck::detect {

Provenance provenance_of(const machine::Kernel& kernel, const machine::Site& site) {
  const ptx::Operand* pointer =
      site.instruction != nullptr ? ptx::accessed_pointer(*site.instruction) : nullptr;
  if (pointer == nullptr) return {.has_unknown = true};
  const machine::Code& code = *site.code;
  ptx::PointerSources sources =
      ptx::sources_of(*pointer, *code.function, *code.body, ptx::DefUse(*code.body));
  Provenance provenance{.arguments = std::move(sources.parameters), .has_unknown = sources.has_unknown};
  for (const ptx::Operand* name : sources.names) {
    const ptx::Variable* variable = name->kind == ptx::Operand::Kind::variable
                                        ? &code.body->variables[name->index]
                                        : kernel.program().resolve(name->name, code.module).variable;
    if (variable != nullptr) provenance.variables.push_back(variable);
  }
  return provenance;
}

}  // namespace warpcheck::detect
