#include "ptx/analysis/def_use.hpp"

#include <numeric>

namespace warpcheck::ptx {
namespace {

constexpr OperandRole kInput{.is_read = true};
constexpr OperandRole kOutput{.is_written = true};
constexpr OperandRole kInputAndOutput{.is_read = true, .is_written = true};

// An instruction's results are its first operand. These are the exceptions.
OperandRole role_of_first(const Instruction& instruction) {
  const Operand::Kind kind = instruction.operands[0].kind;
  if (kind == Operand::Kind::address) return kInput;
  const std::string_view mnemonic = instruction.mnemonic;
  const std::string_view opcode = opcode_of(instruction);
  if (opcode == "call") return kind == Operand::Kind::list ? kOutput : kInput;
  if (opcode == "bar" || opcode == "barrier")
    return mnemonic.find(".red") != std::string_view::npos ? kOutput : kInput;
  if (opcode == "wgmma") return kInputAndOutput;
  const bool has_no_result = opcode == "brx" || opcode == "nanosleep" || opcode == "stackrestore" ||
                             mnemonic.starts_with("tcgen05.dealloc");
  return has_no_result ? kInput : kOutput;
}

// The last operand that add_stack_arena() appends, after the arena itself.
bool is_arena_counter(const Instruction& instruction, size_t operand) {
  return operand + 1 == instruction.operands.size() &&
         instruction.operands[operand - 1].kind == Operand::Kind::variable &&
         (opcode_of(instruction) == "alloca" || opcode_of(instruction) == "stackrestore");
}

}  // namespace

OperandRole role_of(const Instruction& instruction, size_t operand) {
  if (operand == 0) return role_of_first(instruction);
  return is_arena_counter(instruction, operand) ? kInputAndOutput : kInput;
}

// A counting sort. Each list is filled from its end, which leaves `starts` at the beginning of each.
template <class ForEach>
DefUse::Lists DefUse::collect(const Body& body, ForEach for_each) {
  Lists lists{.starts = std::vector<uint32_t>(body.registers.size() + 1)};
  for (const Instruction& instruction : body.instructions)
    for_each(instruction, [&](const Operand& reg) { ++lists.starts[reg.index]; });
  std::partial_sum(lists.starts.begin(), lists.starts.end(), lists.starts.begin());
  lists.instructions.resize(lists.starts.back());
  for (size_t index = body.instructions.size(); index-- > 0;) {
    for_each(body.instructions[index],
             [&](const Operand& reg) { lists.instructions[--lists.starts[reg.index]] = index; });
  }
  return lists;
}

DefUse::DefUse(const Body& body)
    : definitions_(
          collect(body, [](const Instruction& at, const auto& visit) { for_each_definition(at, visit); })),
      uses_(collect(body, [](const Instruction& at, const auto& visit) { for_each_use(at, visit); })) {}

}  // namespace warpcheck::ptx
