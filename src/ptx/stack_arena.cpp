#include "ptx/stack_arena.hpp"

#include <algorithm>
#include <numeric>

namespace warpcheck::ptx {
namespace {

constexpr uint64_t kArenaSize = 16 << 10;
constexpr std::string_view kArenaName = "alloca()";

bool uses_stack(const Instruction& instruction) {
  const std::string_view mnemonic = instruction.mnemonic;
  return mnemonic == "alloca.u64" || mnemonic == "stacksave.u64" || mnemonic == "stackrestore.u64";
}

}  // namespace

void add_stack_arena(Body& body) {
  if (std::ranges::none_of(body.instructions, uses_stack)) return;
  const Operand arena{.kind = Operand::Kind::variable,
                      .index = static_cast<uint32_t>(body.variables.size()),
                      .name = kArenaName};
  const Operand counter{
      .kind = Operand::Kind::reg, .index = static_cast<uint32_t>(body.registers.size()), .name = kArenaName};
  body.variables.push_back({.name = kArenaName, .space = Space::local, .alignment = 256, .size = kArenaSize});
  body.registers.push_back(Type::u64);
  for (Instruction& instruction : body.instructions) {
    if (uses_stack(instruction)) instruction.operands.insert(instruction.operands.end(), {arena, counter});
  }

  std::vector<uint32_t> new_index(body.instructions.size() + 1);
  std::iota(new_index.begin(), new_index.end(), 1);
  move_labels(body, new_index);
  body.instructions.insert(body.instructions.begin(),
                           {.mnemonic = "mov.u64", .operands = {counter, {.kind = Operand::Kind::integer}}});
}

}  // namespace warpcheck::ptx
