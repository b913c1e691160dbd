#include "ptx/contraction.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <unordered_map>
#include <utility>

#include "ptx/analysis/control_flow.hpp"
#include "ptx/analysis/def_use.hpp"

namespace warpcheck::ptx {
namespace {

using Kind = Operand::Kind;

// The parts of a float instruction that names no rounding mode. They are empty for any other instruction.
struct FloatForm {
  std::string_view opcode;
  std::string_view type;
  bool flushes = false;
  bool saturates = false;

  static FloatForm of(const Instruction& instruction) {
    std::string_view rest = instruction.mnemonic;
    const auto take = [&](std::string_view modifier) {
      const bool is_there = rest.starts_with(modifier);
      if (is_there) rest.remove_prefix(modifier.size());
      return is_there;
    };
    FloatForm form{rest.substr(0, rest.find('.'))};
    take(form.opcode);
    form.flushes = take(".ftz");
    form.saturates = take(".sat");
    form.type = rest;
    const bool is_float = type_named(rest).value_or(Type::pred) >= Type::f16;
    const size_t arity = form.opcode == "mov" || form.opcode == "neg" ? 1 : 2;
    const bool fits = instruction.operands.size() == arity + 1 && instruction.operands[0].kind == Kind::reg;
    return fits && (is_float || form.opcode == "mov") ? form : FloatForm{};
  }
};

class Contraction {
 public:
  explicit Contraction(Body& body)
      : body_(body), def_use_(body), starts_block_(body.instructions.size() + 1) {}

  void run() {
    find_blocks();
    find_live_registers();
    for (uint32_t index = 0; index < body_.instructions.size(); ++index) {
      track_products(index);
      if (starts_block_[index + 1]) end_block();
    }
    choose();
    if (!chosen_.empty()) rewrite();
  }

 private:
  struct Product {
    FloatForm form;
    uint32_t uses = 0;
    bool is_fusable = true;
    bool is_copied = false;
    std::array<Operand, 2> factors;
  };
  // A register that holds a product.
  struct Holder {
    uint32_t product;  // The index of the multiply.
    bool is_negated = false;
  };
  struct Use {
    Holder holder;
    uint32_t operand;
  };

  // A product is not fused across a branch or a call. A guarded exit or trap does not stand in its way.
  void find_blocks() {
    starts_block_.back() = true;
    const ControlFlowGraph graph(body_);
    for (const BasicBlock& block : graph.blocks()) {
      if (block.is_branch_target) starts_block_[block.begin] = true;
      for (uint32_t index = block.begin; index < block.end; ++index) {
        const Instruction& instruction = body_.instructions[index];
        if (is_branch(instruction) || opcode_of(instruction) == "call") starts_block_[index + 1] = true;
      }
    }
  }

  void find_live_registers() {
    is_live_across_.resize(body_.registers.size());
    std::vector<uint32_t> written_in(body_.registers.size());
    uint32_t block = 1;
    for (size_t index = 0; index < body_.instructions.size(); ++index) {
      const Instruction& instruction = body_.instructions[index];
      block += starts_block_[index] ? 1 : 0;
      for_each_use(instruction, [&](const Operand& read) {
        if (written_in[read.index] != block) is_live_across_[read.index] = true;
      });
      if (instruction.guard) continue;
      for_each_definition(instruction, [&](const Operand& written) { written_in[written.index] = block; });
    }
  }

  std::optional<Holder> holder_of(const Operand& operand) const {
    const auto found = operand.kind == Kind::reg ? holders_.find(operand.index) : holders_.end();
    return found != holders_.end() ? std::optional(found->second) : std::nullopt;
  }

  void rule_out(const Operand& operand) {
    if (const auto holder = holder_of(operand)) products_[holder->product].is_fusable = false;
  }

  void track_products(uint32_t index) {
    const Instruction& instruction = body_.instructions[index];
    const FloatForm form = FloatForm::of(instruction);
    const bool is_sum = form.opcode == "add" || form.opcode == "sub";
    const bool passes_on = form.opcode == "mov" || (form.opcode == "neg" && !form.type.starts_with(".bf16"));
    std::optional<Holder> result =
        passes_on && !instruction.guard ? holder_of(instruction.operands[1]) : std::nullopt;
    if (result) {
      result->is_negated ^= form.opcode == "neg";
      products_[result->product].is_copied = true;
    }
    for (uint32_t operand = 1; is_sum && operand <= 2; ++operand) {
      const auto holder = holder_of(instruction.operands[operand]);
      if (!holder) continue;
      Product& product = products_[holder->product];
      ++product.uses;
      product.is_fusable &= product.form.type == form.type && product.form.flushes == form.flushes;
      sums_[index].push_back({*holder, operand});
    }
    if (!is_sum && !result) for_each_use(instruction, [&](const Operand& read) { rule_out(read); });
    for_each_definition(instruction, [&](const Operand& written) {
      if (instruction.guard) rule_out(written);
      holders_.erase(written.index);
    });
    if (form.opcode == "mul" && !form.saturates && !instruction.guard) {
      products_[index].form = form;
      result = Holder{index};
    }
    if (result) holders_[instruction.operands[0].index] = *result;
  }

  void end_block() {
    for (const auto& [held_in, holder] : std::exchange(holders_, {})) {
      if (is_live_across_[held_in]) products_[holder.product].is_fusable = false;
    }
  }

  // Of two products in one sum, the one with fewer uses is fused, or else the first.
  void choose() {
    for (const auto& [index, uses] : sums_) {
      Product& first = products_[uses.front().holder.product];
      Product& last = products_[uses.back().holder.product];
      if (uses.size() == 2 && first.is_fusable && last.is_fusable)
        (last.uses < first.uses ? first : last).is_fusable = false;
    }
    for (const auto& [index, uses] : sums_) {
      for (const Use& use : uses) {
        if (products_[use.holder.product].is_fusable) chosen_.emplace(index, use);
      }
    }
  }

  // Appends an instruction that fills a new register from the operand.
  Operand derive(std::vector<Instruction>& code, std::string mnemonic, const Operand& from, Type type,
                 uint32_t location) {
    const Operand fresh{.kind = Kind::reg, .index = static_cast<uint32_t>(body_.registers.size())};
    body_.registers.push_back(type);
    code.push_back({.mnemonic = std::move(mnemonic), .operands = {fresh, from}, .location = location});
    return fresh;
  }

  // A factor that may change before the sums run is first copied to a new register. The multiply itself is
  // kept only if a mov or a neg reads its result.
  void rewrite_product(std::vector<Instruction>& code, const Instruction& multiply, Product& product) {
    const Type type = type_named(product.form.type).value_or(Type::f32);
    for (size_t index = 0; index < 2; ++index) {
      const Operand& factor = multiply.operands[index + 1];
      const bool may_change = factor.kind == Kind::reg && (def_use_.definitions(factor.index).size() > 1 ||
                                                           is_live_across_[factor.index]);
      product.factors[index] = may_change ? derive(code, "mov.b" + std::to_string(8 * size_of(type)), factor,
                                                   type, multiply.location)
                                          : factor;
    }
    if (product.is_copied) code.push_back(multiply);
  }

  void rewrite_sum(std::vector<Instruction>& code, const Instruction& sum, const Use& use) {
    const FloatForm form = FloatForm::of(sum);
    const auto negated_if = [&](bool is_negated, const Operand& operand) {
      if (!is_negated) return operand;
      return derive(code, "neg" + std::string(form.type), operand, type_named(form.type).value_or(Type::f32),
                    sum.location);
    };
    const bool subtracts = form.opcode == "sub";
    const auto& [first, second] = products_[use.holder.product].factors;
    Instruction fused = sum;
    fused.mnemonic.replace(0, form.opcode.size(), "fma.rn");
    fused.operands = {sum.operands[0],
                      negated_if(use.holder.is_negated != (subtracts && use.operand == 2), first), second,
                      negated_if(subtracts && use.operand == 1, sum.operands[3 - use.operand])};
    code.push_back(std::move(fused));
  }

  void rewrite() {
    std::vector<Instruction> code;
    std::vector<uint32_t> new_index;
    for (uint32_t index = 0; index < body_.instructions.size(); ++index) {
      new_index.push_back(code.size());
      Instruction& instruction = body_.instructions[index];
      const auto product = products_.find(index);
      if (product != products_.end() && product->second.is_fusable && product->second.uses != 0) {
        rewrite_product(code, instruction, product->second);
      } else if (const auto use = chosen_.find(index); use != chosen_.end()) {
        rewrite_sum(code, instruction, use->second);
      } else {
        code.push_back(std::move(instruction));
      }
    }
    new_index.push_back(code.size());
    body_.instructions = std::move(code);
    move_labels(body_, new_index);
  }

  Body& body_;
  const DefUse def_use_;
  std::vector<bool> starts_block_;
  std::vector<bool> is_live_across_;  // Some block reads the register before it writes it.
  std::unordered_map<uint32_t, Holder> holders_;
  std::unordered_map<uint32_t, Product> products_;
  std::map<uint32_t, std::vector<Use>> sums_;
  std::unordered_map<uint32_t, Use> chosen_;
};

}  // namespace

void contract_products(Body& body) {
  const auto is_plain_multiply = [](const Instruction& instruction) {
    return instruction.mnemonic.starts_with("mul.") && FloatForm::of(instruction).opcode == "mul";
  };
  if (std::ranges::any_of(body.instructions, is_plain_multiply)) Contraction(body).run();
}

}  // namespace warpcheck::ptx
