#include "ptx/analysis/depot.hpp"

#include <algorithm>

namespace warpcheck::ptx {

Depot::Depot(const Body& body) {
  for (const Instruction& instruction : body.instructions) {
    if (instruction.operands.size() != 2 || instruction.operands[0].kind != Operand::Kind::reg) continue;
    const Operand& target = instruction.operands[0];
    const Operand& source = instruction.operands[1];
    if (target.name == "%SPL" && source.kind == Operand::Kind::variable && source.value == 0 &&
        body.variables[source.index].space == Space::local) {
      variable_ = source.index;
      stack_pointers_.push_back(target.index);
    } else if (target.name == "%SP" && is_stack_pointer(source)) {
      stack_pointers_.push_back(target.index);
    }
  }
  if (variable_) offsets_ = find_offsets(body, body.variables[*variable_].size);
}

bool Depot::is_stack_pointer(const Operand& operand) const {
  return operand.kind == Operand::Kind::reg && std::ranges::count(stack_pointers_, operand.index) != 0;
}

std::vector<uint32_t> Depot::find_offsets(const Body& body, uint64_t size) const {
  constexpr size_t kMostObjects = 512;
  std::vector<uint32_t> offsets{0};
  for (const Instruction& instruction : body.instructions) {
    const std::vector<Operand>& operands = instruction.operands;
    if (operands.size() < 2 || is_stack_pointer(operands[0])) continue;
    if (std::ranges::none_of(operands, [&](const Operand& operand) { return is_stack_pointer(operand); }))
      continue;
    const bool takes_address = instruction.mnemonic == "add.u64" && operands.size() == 3 &&
                               operands[2].kind == Operand::Kind::integer &&
                               static_cast<uint64_t>(operands[2].value) < size;
    if (!takes_address) return {0};  // Arithmetic of another kind could lead anywhere in the depot.
    offsets.push_back(operands[2].value);
  }
  std::ranges::sort(offsets);
  offsets.erase(std::ranges::unique(offsets).begin(), offsets.end());
  offsets.resize(std::min(offsets.size(), kMostObjects));
  return offsets;
}

}  // namespace warpcheck::ptx
