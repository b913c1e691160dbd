#include "ptx/analysis/cursor_steps.hpp"

#include <algorithm>
#include <map>

namespace warpcheck::ptx {
namespace {

enum class StepValue : uint8_t { other, stepped, loaded };
using StepValues = std::map<uint32_t, StepValue>;

bool can_be_in_step(const Instruction& instruction) {
  static constexpr std::array kOpcodes{"ld", "mov", "add", "shl", "mul", "mad", "cvt", "cvta"};
  static constexpr std::array kStrong{".volatile", ".relaxed", ".acquire", ".cc"};
  return !instruction.guard && instruction.operands.size() >= 2 &&
         std::ranges::count(kOpcodes, opcode_of(instruction)) != 0 &&
         std::ranges::none_of(kStrong, [&](const char* modifier) {
           return instruction.mnemonic.find(modifier) != std::string::npos;
         });
}

StepValue value_made_by(const Instruction& instruction, const StepValues& values) {
  StepValue input = StepValue::other;
  for_each_use(instruction, [&](const Operand& reg) {
    if (const auto known = values.find(reg.index); known != values.end())
      input = std::max(input, known->second);
  });
  const std::string_view opcode = opcode_of(instruction);
  if (opcode == "ld" || input == StepValue::loaded) return StepValue::loaded;
  if (opcode == "add" && instruction.operands.back().kind == Operand::Kind::integer)
    return StepValue::stepped;
  return opcode == "mov" ? input : StepValue::other;
}

}  // namespace

std::optional<CursorStep> cursor_step_at(const Body& body, const DefUse& def_use, uint32_t branch,
                                         uint32_t end) {
  const Instruction& jump = body.instructions[branch];
  if (!jump.guard || opcode_of(jump) != "bra" || jump.operands.size() != 1 ||
      jump.operands[0].kind != Operand::Kind::label || jump.operands[0].index != end || end <= branch) {
    return std::nullopt;
  }
  const auto skipped = std::span(body.instructions).subspan(branch + 1, end - branch - 1);
  if (!std::ranges::all_of(skipped, can_be_in_step)) return std::nullopt;
  StepValues values;
  for (const Instruction& instruction : skipped) {
    const StepValue value = value_made_by(instruction, values);
    for_each_definition(instruction, [&](const Operand& reg) { values[reg.index] = value; });
  }
  CursorStep step{end};
  bool has_index = false;
  for (const auto& [reg, value] : values) {
    // A register that nothing else sets cannot be used once the two paths have met.
    if (std::ranges::all_of(def_use.definitions(reg), [&](uint32_t at) { return at > branch && at < end; }))
      continue;
    const Type type = body.registers[reg];
    if (value == StepValue::other || type == Type::pred || type == Type::b128) return std::nullopt;
    if (value == StepValue::loaded) step.loaded.push_back(reg);
    has_index = has_index || value == StepValue::stepped;
  }
  return has_index && !step.loaded.empty() ? std::optional(step) : std::nullopt;
}

}  // namespace warpcheck::ptx
