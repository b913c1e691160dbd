#include "machine/local_objects.hpp"

#include <algorithm>
#include <map>

#include "machine/region.hpp"
#include "ptx/error.hpp"

namespace warpcheck::machine {
namespace {

using Kind = ptx::Operand::Kind;

constexpr uint64_t kLargestLocal = uint64_t{512} << 10;
constexpr uint64_t kLeastAlignment = 16;

}  // namespace

LocalObjects::LocalObjects(Code& code) : code_(code) {
  find_stack_pointers();
  const std::vector<ptx::Variable>& variables = code.body->variables;
  // Every call declares its arguments afresh, and no two calls are under way at once.
  std::map<std::pair<std::string_view, uint64_t>, uint32_t> arguments;
  for (auto index = static_cast<uint32_t>(code.function->results.size() + code.function->parameters.size());
       index < variables.size(); ++index) {
    const ptx::Variable& variable = variables[index];
    if (index == depot_) {
      depot_offsets_ = object_offsets();
      place(index, depot_offsets_);
    } else if (variable.space == Space::local) {
      place(index, {0});
    } else if (variable.space == Space::param) {
      const auto [first, is_new] = arguments.try_emplace({variable.name, variable.size}, index);
      if (is_new) place(index, {0});
      displacements_[index] = displacements_[first->second];
    }
  }
}

void LocalObjects::find_stack_pointers() {
  for (const ptx::Instruction& instruction : code_.body->instructions) {
    if (instruction.operands.size() != 2 || instruction.operands[0].kind != Kind::reg) continue;
    const ptx::Operand& target = instruction.operands[0];
    const ptx::Operand& source = instruction.operands[1];
    if (target.name == "%SPL" && source.kind == Kind::variable && source.value == 0 &&
        code_.body->variables[source.index].space == Space::local) {
      depot_ = source.index;
      stack_pointers_.push_back(target.index);
    } else if (target.name == "%SP" && is_stack_pointer(source)) {
      stack_pointers_.push_back(target.index);
    }
  }
}

bool LocalObjects::is_stack_pointer(const ptx::Operand& operand) const {
  return operand.kind == Kind::reg && std::ranges::count(stack_pointers_, operand.index) != 0;
}

std::vector<uint32_t> LocalObjects::object_offsets() const {
  const uint64_t size = code_.body->variables[depot_.value_or(0)].size;
  std::vector<uint32_t> offsets{0};
  for (const ptx::Instruction& instruction : code_.body->instructions) {
    const std::vector<ptx::Operand>& operands = instruction.operands;
    if (operands.size() < 2 || is_stack_pointer(operands[0])) continue;
    if (std::ranges::none_of(operands,
                             [&](const ptx::Operand& operand) { return is_stack_pointer(operand); }))
      continue;
    const bool takes_address = instruction.mnemonic == "add.u64" && operands.size() == 3 &&
                               operands[2].kind == Kind::integer &&
                               static_cast<uint64_t>(operands[2].value) < size;
    if (!takes_address) return {0};  // Arithmetic of another kind could lead anywhere in the depot.
    offsets.push_back(operands[2].value);
  }
  std::ranges::sort(offsets);
  offsets.erase(std::ranges::unique(offsets).begin(), offsets.end());
  offsets.resize(std::min<size_t>(offsets.size(), kMostLocalObjects / 2));
  return offsets;
}

void LocalObjects::place(uint32_t index, const std::vector<uint32_t>& offsets) {
  const ptx::Variable& variable = code_.body->variables[index];
  const uint64_t position =
      round_up(code_.local_size, std::max<uint64_t>(variable.alignment, kLeastAlignment));
  if (position + variable.size > kLargestLocal)
    throw ptx::Error("a function has over 512 KB of local memory");
  if (code_.local_objects.size() + offsets.size() > kMostLocalObjects) {
    throw ptx::Error("a function has over 1,024 local variables");
  }
  displacements_[index] = local_displacement(code_.local_objects.size(), position);
  for (size_t object = 0; object < offsets.size(); ++object) {
    const uint64_t end = object + 1 < offsets.size() ? offsets[object + 1] : variable.size;
    code_.local_objects.push_back({static_cast<uint32_t>(position + offsets[object]),
                                   static_cast<uint32_t>(end - offsets[object]), &variable});
  }
  code_.local_size = round_up(position + variable.size, kLeastAlignment);
}

int64_t LocalObjects::adjusted(const ptx::Operand& base, int64_t offset) const {
  if (!is_stack_pointer(base) || offset < 0 || offset > UINT32_MAX) return offset;
  const auto object = std::ranges::upper_bound(depot_offsets_, offset) - depot_offsets_.begin() - 1;
  return static_cast<int64_t>(local_displacement(object, offset));
}

}  // namespace warpcheck::machine
