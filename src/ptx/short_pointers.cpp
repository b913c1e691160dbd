#include "ptx/short_pointers.hpp"

#include <algorithm>
#include <array>

namespace warpcheck::ptx {
namespace {

struct WideForm {
  std::string_view start;  // Of a 32-bit instruction.
  const char* mnemonic;
  size_t first_address;  // The operands from `first_address` to `last_address` may be addresses.
  size_t last_address;
};

constexpr auto kWideForms = std::to_array<WideForm>({{"mov.", "mov.u64", 1, 1},
                                                     {"add.", "add.u64", 1, 2},
                                                     {"sub.", "sub.u64", 1, 2},
                                                     {"or.", "or.b64", 1, 2},
                                                     {"selp.", "selp.b64", 1, 2},
                                                     {"mad.lo.", "mad.wide.s32", 3, 3},
                                                     {"mad.wide.s32", "mad.wide.s32", 3, 3},
                                                     {"mad.wide.u32", "mad.wide.u32", 3, 3},
                                                     {"cvt.u32.u64", "mov.u64", 1, 1}});

class Widener {
 public:
  explicit Widener(Body& body)
      : body_(body), is_widened_(body.registers.size()), is_local_(body.registers.size()) {}

  void run() {
    const auto has_short_address = [&](const Instruction& instruction) {
      return uses_short_address(instruction);
    };
    if (std::ranges::none_of(body_.instructions, has_short_address)) return;
    while (mark_addresses()) {
    }
    if (std::ranges::count(is_widened_, true) == 0) return;
    for (size_t reg = 0; reg < is_widened_.size(); ++reg) {
      if (is_widened_[reg]) body_.registers[reg] = Type::b64;
    }
    std::vector<uint32_t> new_index;
    for (Instruction& instruction : body_.instructions) {
      new_index.push_back(rewritten_.size());
      rewrite(instruction);
      rewritten_.push_back(std::move(instruction));
    }
    new_index.push_back(rewritten_.size());
    body_.instructions = std::move(rewritten_);
    move_labels(body_, new_index);
  }

 private:
  static const WideForm* form_of(const Instruction& instruction) {
    const auto* form = std::ranges::find_if(
        kWideForms, [&](const WideForm& some) { return instruction.mnemonic.starts_with(some.start); });
    const bool fits = form != kWideForms.end() && instruction.operands.size() > form->last_address &&
                      instruction.operands[0].kind == Operand::Kind::reg;
    return fits ? form : nullptr;
  }

  bool is_widened(const Operand& operand) const {
    return operand.kind == Operand::Kind::reg && operand.index < is_widened_.size() &&
           is_widened_[operand.index];
  }
  bool is_narrow(const Operand& operand) const {
    return operand.kind == Operand::Kind::reg && size_of(body_.registers[operand.index]) == 4;
  }
  bool is_local_address(const Operand& operand) const {
    if (operand.kind == Operand::Kind::reg) return is_local_[operand.index];
    if (operand.kind != Operand::Kind::variable) return false;
    const Space space = body_.variables[operand.index].space;
    return space == Space::local || space == Space::param;
  }

  bool uses_short_address(const Instruction& instruction) const {
    const std::vector<Operand>& operands = instruction.operands;
    if (opcode_of(instruction) == "mov")
      return operands.size() == 2 && is_narrow(operands[0]) && is_local_address(operands[1]);
    return instruction.mnemonic.find(".local") != std::string::npos &&
           std::ranges::any_of(operands, [&](const Operand& operand) {
             return operand.kind == Operand::Kind::address && !operand.parts.empty() &&
                    is_narrow(operand.parts[0]);
           });
  }

  // Returns whether it found another.
  bool mark_addresses() {
    bool has_marked = false;
    for (const Instruction& instruction : body_.instructions) {
      if (instruction.operands.empty()) continue;
      const Operand& result = instruction.operands[0];
      if (result.kind != Operand::Kind::reg || is_local_[result.index]) continue;
      bool is_address = instruction.mnemonic == "cvta.to.local.u64";
      if (const WideForm* form = form_of(instruction)) {
        for (size_t index = form->first_address; index <= form->last_address; ++index)
          is_address = is_address || is_local_address(instruction.operands[index]);
      }
      if (!is_address) continue;
      has_marked = is_local_[result.index] = true;
      is_widened_[result.index] = is_narrow(result);
    }
    return has_marked;
  }

  void convert(Operand& operand, Type type, const char* mnemonic, const Instruction& user) {
    const Operand converted{.kind = Operand::Kind::reg,
                            .index = static_cast<uint32_t>(body_.registers.size()),
                            .name = operand.name};
    body_.registers.push_back(type);
    rewritten_.push_back({.mnemonic = mnemonic, .operands = {converted, operand}, .location = user.location});
    operand = converted;
  }

  void rewrite(Instruction& instruction) {
    std::vector<Operand>& operands = instruction.operands;
    if (instruction.mnemonic == "cvt.u64.u32" && operands.size() == 2 && is_widened(operands[1])) {
      instruction.mnemonic = "mov.u64";
      return;
    }
    const WideForm* form = !operands.empty() && is_widened(operands[0]) ? form_of(instruction) : nullptr;
    if (form != nullptr) instruction.mnemonic = form->mnemonic;
    for (size_t index = 1; index < operands.size(); ++index) {
      Operand& operand = operands[index];
      if (form == nullptr || index < form->first_address || index > form->last_address) {
        if (is_widened(operand)) convert(operand, Type::b32, "cvt.u32.u64", instruction);
      } else if (is_narrow(operand)) {
        convert(operand, Type::b64, "cvt.s64.s32", instruction);
      } else if (operand.kind == Operand::Kind::integer) {
        operand.value = static_cast<int32_t>(operand.value);
      }
    }
  }

  Body& body_;
  std::vector<bool> is_widened_;  // By register.
  std::vector<bool> is_local_;
  std::vector<Instruction> rewritten_;
};

}  // namespace

void widen_local_addresses(Body& body) { Widener(body).run(); }

}  // namespace warpcheck::ptx
