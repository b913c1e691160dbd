#include "ptx/analysis/access_roles.hpp"

#include <algorithm>

#include "ptx/analysis/control_flow.hpp"

namespace warpcheck::ptx {
namespace {

// A search for where a value goes, or where it came from, gives up after this many registers.
constexpr size_t kMostFollowedRegisters = 64;

bool has_modifier(const Instruction& instruction, std::string_view modifier) {
  return instruction.mnemonic.find(modifier) != std::string::npos;
}

bool is_volatile_move(const Instruction& instruction, std::string_view opcode) {
  return opcode_of(instruction) == opcode && instruction.operands.size() >= 2 &&
         has_modifier(instruction, ".volatile");
}

bool are_same_operand(const Operand& first, const Operand& second) {
  return first.kind == second.kind && first.index == second.index && first.value == second.value &&
         first.name == second.name && std::ranges::equal(first.parts, second.parts, are_same_operand);
}

bool is_store_to_loaded_address(const Instruction& store, const Instruction& load) {
  return is_volatile_move(store, "st") && are_same_operand(store.operands[0], load.operands[1]);
}

// The registers that a search has reached, each once.
struct FollowedRegisters {
  void operator()(const Operand& reg) const {
    if (std::ranges::count(all, reg.index) == 0) all.push_back(reg.index);
  }

  std::vector<uint32_t>& all;
};

bool is_stored_back_at_once(const Instruction& load, const Body& body, const DefUse& def_use) {
  const std::span<const Instruction> all = body.instructions;
  for (const Instruction& next : all.subspan(&load - all.data() + 1)) {
    if (is_branch(next) || next.guard || opcode_of(next) == "call") return false;
    if (is_store_to_loaded_address(next, load)) return stores_back(next, body, def_use);
  }
  return false;
}

// As in `if (value > *largest) *largest = value`.
bool only_keeps_extremum(const Instruction& test, const Instruction& load, const Body& body,
                         const DefUse& def_use) {
  if (has_modifier(test, ".eq") || has_modifier(test, ".ne")) return false;
  return std::ranges::any_of(std::span(test.operands).subspan(1), [&](const Operand& compared) {
    return compared.kind == Operand::Kind::reg &&
           std::ranges::any_of(def_use.uses(compared.index), [&](uint32_t index) {
             const Instruction& store = body.instructions[index];
             return is_store_to_loaded_address(store, load) && are_same_operand(store.operands[1], compared);
           });
  });
}

// A value that leaves the registers may be tested where this search cannot see.
bool may_test(const Instruction& use, const Instruction& load, const Body& body, const DefUse& def_use) {
  const std::string_view opcode = opcode_of(use);
  if (opcode == "setp") return !only_keeps_extremum(use, load, body, def_use);
  if (opcode == "st") return !is_store_to_loaded_address(use, load) && !has_modifier(use, ".global");
  return opcode == "call" || is_branch(use) || opcode == "bar" || opcode == "barrier";
}

}  // namespace

bool may_be_awaited(const Instruction& load, const Body& body, const DefUse& def_use) {
  if (is_stored_back_at_once(load, body, def_use)) return false;
  std::vector<uint32_t> registers;
  for_each_definition(load, FollowedRegisters{registers});
  for (size_t next = 0; next < registers.size(); ++next) {
    if (next == kMostFollowedRegisters) return true;
    for (const uint32_t index : def_use.uses(registers[next])) {
      const Instruction& use = body.instructions[index];
      if (may_test(use, load, body, def_use)) return true;
      if (opcode_of(use) != "setp") for_each_definition(use, FollowedRegisters{registers});
    }
  }
  return false;
}

bool stores_back(const Instruction& store, const Body& body, const DefUse& def_use) {
  std::vector<uint32_t> registers;
  for_each_part(store.operands[1], Operand::Kind::reg, FollowedRegisters{registers});
  for (size_t next = 0; next < std::min(registers.size(), kMostFollowedRegisters); ++next) {
    for (const uint32_t index : def_use.definitions(registers[next])) {
      const Instruction& source = body.instructions[index];
      if (is_volatile_move(source, "ld") && is_store_to_loaded_address(store, source)) return true;
      if (opcode_of(source) != "ld") for_each_use(source, FollowedRegisters{registers});
    }
  }
  return false;
}

bool shares_address_with_swap(const Instruction& load, const Body& body, const DefUse& def_use) {
  const Operand& address = load.operands[1];
  if (address.parts.empty() || address.parts[0].kind != Operand::Kind::reg) return false;
  return std::ranges::any_of(def_use.uses(address.parts[0].index), [&](uint32_t index) {
    const Instruction& use = body.instructions[index];
    return opcode_of(use) == "atom" && use.operands.size() > 1 && has_modifier(use, ".cas") &&
           are_same_operand(use.operands[1], address);
  });
}

}  // namespace warpcheck::ptx
