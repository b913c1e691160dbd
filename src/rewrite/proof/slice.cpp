#include "rewrite/proof/slice.hpp"

#include <algorithm>

#include "ptx/analysis/dominators.hpp"
#include "rewrite/proof/semantics.hpp"

namespace warpcheck::rewrite {
namespace {

bool is_steady(uint32_t reg, const Routine& routine, const ptx::Dominators& dominators) {
  const std::span<const uint32_t> definitions = routine.def_use.definitions(reg);
  if (definitions.size() != 1 || routine.body.instructions[definitions[0]].guard) return false;
  const uint32_t home = routine.graph.block_of(definitions[0]);
  return std::ranges::all_of(routine.def_use.uses(reg), [&](uint32_t use) {
    const uint32_t block = routine.graph.block_of(use);
    return block == home ? use > definitions[0] : dominators.dominates(home, block);
  });
}

}  // namespace

Slice::Slice(const KernelCode& code, const Routine& routine)
    : has_register(routine.body.registers.size()), slot_of(routine.body.registers.size(), kSteady) {
  const ptx::Body& body = routine.body;
  std::vector<uint32_t> found;
  const auto add = [&](const ptx::Operand& reg) {
    if (has_register[reg.index] || bits_in(body.registers[reg.index]) == 0) return;
    has_register[reg.index] = true;
    found.push_back(reg.index);
  };
  for (uint32_t index = routine.first_site; index < routine.end_site; ++index) {
    const Site& site = code.sites()[index];
    const ptx::Instruction& access = body.instructions[site.instruction];
    if (access.guard) add(*access.guard);
    for (const uint32_t operand : {site.operand, site.length ? site.length->operand : site.operand,
                                   site.waiver.value_or(site.operand)})
      for_each_part(access.operands[operand], ptx::Operand::Kind::reg, add);
  }
  for (const ptx::BasicBlock& block : routine.graph.blocks()) {
    if (block.end == block.begin) continue;
    if (const auto& guard = body.instructions[block.end - 1].guard) add(*guard);
  }
  const ptx::Dominators dominators(routine.graph);
  while (!found.empty()) {
    const uint32_t reg = found.back();
    found.pop_back();
    if (!is_steady(reg, routine, dominators)) {
      slot_of[reg] = register_in_slot.size();
      register_in_slot.push_back(reg);
    }
    for (const uint32_t index : routine.def_use.definitions(reg)) {
      const ptx::Instruction& source = body.instructions[index];
      if (source.guard) add(*source.guard);
      if (Semantics::is_modelled(source)) for_each_use(source, add);
    }
  }
}

}  // namespace warpcheck::rewrite
