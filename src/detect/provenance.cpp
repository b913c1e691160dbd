#include "detect/provenance.hpp"

#include <algorithm>
#include <span>

#include "machine/layout.hpp"

namespace warpcheck::detect {
namespace {

using OperandKind = ptx::Operand::Kind;

class Walk {
 public:
  Walk(const machine::Kernel& kernel, const machine::Code& code)
      : kernel_(kernel), code_(code), writers_(code.body->registers.size()), is_seen_(writers_.size()) {
    for (const ptx::Instruction& instruction : code.body->instructions) {
      if (instruction.operands.empty()) continue;
      const ptx::Operand& result = instruction.operands[0];
      if (result.kind == OperandKind::reg) writers_[result.index].push_back({&instruction, 0});
      for (uint32_t element = 0; result.kind == OperandKind::vector && element < result.parts.size();
           ++element) {
        if (result.parts[element].kind == OperandKind::reg)
          writers_[result.parts[element].index].push_back({&instruction, element});
      }
    }
  }

  Provenance from(const ptx::Operand& base) && {
    take(base);
    while (!pending_.empty()) {
      const uint32_t number = pending_.back();
      pending_.pop_back();
      for (const Writer& writer : writers_[number]) follow(*writer.instruction, writer.element);
    }
    return std::move(found_);
  }

 private:
  struct Writer {
    const ptx::Instruction* instruction;
    uint32_t element;
  };

  void take(const ptx::Operand& operand) {
    if (operand.kind == OperandKind::reg && !is_seen_[operand.index]) {
      is_seen_[operand.index] = true;
      pending_.push_back(operand.index);
    } else if (operand.kind == OperandKind::variable) {
      found_.variables.push_back(&code_.body->variables[operand.index]);
    } else if (operand.kind == OperandKind::symbol) {
      const ptx::Variable* variable = kernel_.program().resolve(operand.name, code_.module).variable;
      if (variable != nullptr) found_.variables.push_back(variable);
    }
  }

  // A product or a shift is an index, and so leads to no pointer.
  void follow(const ptx::Instruction& instruction, uint32_t element) {
    const std::string_view opcode = machine::opcode_of(instruction);
    const std::span<const ptx::Operand> inputs = std::span(instruction.operands).subspan(1);
    const auto is_any_of = [&](std::initializer_list<std::string_view> opcodes) {
      return std::ranges::count(opcodes, opcode) != 0;
    };
    if (inputs.empty()) return;
    if (is_any_of({"mov", "cvta", "cvt", "add", "and", "or", "xor", "selp"})) {
      std::ranges::for_each(inputs, [this](const ptx::Operand& input) { take(input); });
    } else if (opcode == "sub" || opcode == "mad") {
      take(opcode == "sub" ? inputs.front() : inputs.back());
    } else if (is_any_of({"ld", "atom", "shfl"}) && instruction.mnemonic.ends_with("64")) {
      take_load(inputs[0], element);
    }
  }

  void take_load(const ptx::Operand& address, uint32_t element) {
    const bool is_argument = code_.function->is_kernel && address.kind == OperandKind::address &&
                             address.parts[0].kind == OperandKind::variable &&
                             address.parts[0].index < kernel_.parameters().size();
    if (!is_argument) {
      found_.has_unknown = true;
      return;
    }
    const ArgumentField field{address.parts[0].index, static_cast<uint32_t>(address.value) + element * 8};
    const bool is_inside = uint64_t{field.offset} + 8 <= kernel_.parameters()[field.index].size;
    if (is_inside && std::ranges::count(found_.arguments, field) == 0) found_.arguments.push_back(field);
  }

  const machine::Kernel& kernel_;
  const machine::Code& code_;
  std::vector<std::vector<Writer>> writers_;
  std::vector<bool> is_seen_;
  std::vector<uint32_t> pending_;
  Provenance found_;
};

}  // namespace

Provenance provenance_of(const machine::Kernel& kernel, const machine::Site& site) {
  if (site.instruction != nullptr) {
    const std::vector<ptx::Operand>& operands = site.instruction->operands;
    const auto is_address = [](const ptx::Operand& operand) { return operand.kind == OperandKind::address; };
    // An instruction with two addresses leaves open which is meant.
    if (std::ranges::count_if(operands, is_address) == 1)
      return Walk(kernel, *site.code).from(std::ranges::find_if(operands, is_address)->parts[0]);
  }
  return {.has_unknown = true};
}

}  // namespace warpcheck::detect
