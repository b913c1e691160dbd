#include "ptx/analysis/pointer_sources.hpp"

#include <algorithm>

namespace warpcheck::ptx {
namespace {

using Kind = Operand::Kind;

// Which element of the instruction's result the register is; 0 if the result is not a vector.
uint32_t element_written(const Instruction& instruction, uint32_t reg) {
  const std::vector<Operand>& parts = instruction.operands[0].parts;
  const auto part = std::ranges::find_if(
      parts, [&](const Operand& some) { return some.kind == Kind::reg && some.index == reg; });
  return part == parts.end() ? 0 : part - parts.begin();
}

class SourceSearch {
 public:
  SourceSearch(const Function& function, const Body& body, const DefUse& def_use)
      : function_(function), body_(body), def_use_(def_use), is_seen_(body.registers.size()) {}

  PointerSources from(const Operand& pointer) && {
    take(pointer);
    while (!pending_.empty()) {
      const uint32_t reg = pending_.back();
      pending_.pop_back();
      for (const uint32_t index : def_use_.definitions(reg)) follow(body_.instructions[index], reg);
    }
    return std::move(found_);
  }

 private:
  void take(const Operand& operand) {
    if (operand.kind == Kind::reg && !is_seen_[operand.index]) {
      is_seen_[operand.index] = true;
      pending_.push_back(operand.index);
    } else if (operand.kind == Kind::variable || operand.kind == Kind::symbol) {
      found_.names.push_back(&operand);
    }
  }

  // The result of a multiply or a shift is an index and not a pointer, so the search ends there.
  void follow(const Instruction& instruction, uint32_t reg) {
    const std::string_view opcode = opcode_of(instruction);
    const std::span<const Operand> inputs = std::span(instruction.operands).subspan(1);
    const auto is_any_of = [&](std::initializer_list<std::string_view> opcodes) {
      return std::ranges::count(opcodes, opcode) != 0;
    };
    if (inputs.empty()) return;
    if (is_any_of({"mov", "cvta", "cvt", "add", "and", "or", "xor", "selp"})) {
      for (const Operand& input : inputs) take(input);
    } else if (opcode == "sub" || opcode == "mad") {
      take(opcode == "sub" ? inputs.front() : inputs.back());
    } else if (is_any_of({"ld", "atom", "shfl"}) && instruction.mnemonic.ends_with("64")) {
      take_load(inputs[0], element_written(instruction, reg));
    }
  }

  void take_load(const Operand& address, uint32_t element) {
    const bool is_parameter = function_.is_kernel && address.kind == Kind::address &&
                              address.parts[0].kind == Kind::variable &&
                              address.parts[0].index < function_.parameters.size();
    if (!is_parameter) {
      found_.has_unknown = true;
      return;
    }
    const ParameterField field{address.parts[0].index, static_cast<uint32_t>(address.value) + element * 8};
    const bool is_inside = uint64_t{field.offset} + 8 <= function_.parameters[field.index].size;
    if (is_inside && std::ranges::count(found_.parameters, field) == 0) found_.parameters.push_back(field);
  }

  const Function& function_;
  const Body& body_;
  const DefUse& def_use_;
  std::vector<bool> is_seen_;
  std::vector<uint32_t> pending_;
  PointerSources found_;
};

}  // namespace

PointerSources sources_of(const Operand& pointer, const Function& function, const Body& body,
                          const DefUse& def_use) {
  return SourceSearch(function, body, def_use).from(pointer);
}

const Operand* accessed_pointer(const Instruction& instruction) {
  const std::vector<Operand>& operands = instruction.operands;
  if (std::ranges::count(operands, Kind::address, &Operand::kind) != 1) return nullptr;
  return &std::ranges::find(operands, Kind::address, &Operand::kind)->parts.front();
}

}  // namespace warpcheck::ptx
