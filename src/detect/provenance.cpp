#include "detect/provenance.hpp"

namespace warpcheck::detect {

const Provenance& Provenances::of(const machine::Kernel& kernel, const machine::Site& site) {
  const auto [entry, is_new] = by_site_.try_emplace(&site);
  if (is_new) entry->second = work_out(kernel, site);
  return entry->second;
}

Provenance Provenances::work_out(const machine::Kernel& kernel, const machine::Site& site) {
  const ptx::Operand* pointer =
      site.instruction != nullptr ? ptx::accessed_pointer(*site.instruction) : nullptr;
  if (pointer == nullptr) return {.has_unknown = true};
  const machine::Code& code = *site.code;
  ptx::PointerSources sources = ptx::sources_of(*pointer, *code.function, *code.body,
                                                def_uses_.try_emplace(code.body, *code.body).first->second);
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
