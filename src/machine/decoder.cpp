#include "machine/decoder.hpp"

#include "machine/forms.hpp"
#include "machine/isa/common_ops.hpp"
#include "machine/lowering.hpp"
#include "machine/reading_stretches.hpp"
#include "machine/warp.hpp"
#include "machine/wgmma_registers.hpp"
#include "ptx/analysis/cursor_steps.hpp"
#include "ptx/analysis/uneven_loops.hpp"
#include "ptx/error.hpp"

namespace warpcheck::machine {
namespace {

// Operands: a register, the same again, and a predicate. The register becomes undefined where the predicate
// is.
const Op* inherit_undefined(const Op* op, Warp& warp) {
  RegisterShadow& shadow = warp.frame().shadow;
  const UndefinedBits* test = shadow.find(op->slots[2], warp.active());
  for (const int lane : EachLane(test != nullptr ? test->lanes & warp.active() : 0)) {
    if ((test->bits[lane] & 1) != 0)
      shadow.undefine(op->slots[0], lane, UINT64_MAX, test->origins[lane] | kComputed);
  }
  return op + 1;
}

class Decoder {
 public:
  Decoder(Kernel& kernel, Code& code)
      : code_(code), lowering_(kernel, code), wgmma_registers_(lowering_, code) {}

  void decode_body() {
    find_uneven_loops();
    const std::vector<PlacedBlock>& blocks = lowering_.layout().blocks();
    for (uint32_t index = 0; index < blocks.size(); ++index) decode_basic_block(blocks[index], index);
    // If the last instruction is guarded, the label after it needs an op to point to.
    lowering_.begin_instruction(nullptr);
    isa::emit_return(lowering_);
    lowering_.finish();
    mark_reading_stretches(code_);
  }

  void refuse_body(const std::string& reason) {
    lowering_.refuse_instruction(reason);
    lowering_.finish();
  }

 private:
  // Goes by the text of the callee, which may not have been parsed yet.
  bool may_reach_barrier(const ptx::Instruction& call) const {
    const auto target = std::ranges::find(call.operands, ptx::Operand::Kind::symbol, &ptx::Operand::kind);
    if (target == call.operands.end()) return true;
    const ptx::Function* callee = lowering_.kernel().program().resolve(target->name, code_.module).function;
    return callee != nullptr &&
           std::ranges::any_of(std::array{"bar.", "barrier.", "call"}, [&](const char* text) {
             return callee->body_text.find(text) != std::string_view::npos;
           });
  }

  void find_uneven_loops() {
    const auto may_wait = [this](const ptx::Instruction& call) { return may_reach_barrier(call); };
    for (ptx::UnevenLoop& loop : ptx::uneven_loops_of(*code_.function, *code_.body, may_wait)) {
      for (const ptx::LoopExit& exit : loop.exits)
        loop_exits_.emplace(exit.instruction, std::pair(code_.uneven_loops.size(), exit.is_when_taken));
      code_.uneven_loops.push_back(std::move(loop.contains));
    }
  }

  void emit_loop_exits(uint32_t instruction) {
    for (auto [exit, end] = loop_exits_.equal_range(instruction); exit != end; ++exit) {
      const auto [loop, is_when_taken] = exit->second;
      const auto [predicate, sense] = lowering_.guard();
      isa::emit_loop_exit(lowering_, {predicate, sense == is_when_taken}, loop);
    }
  }

  // The step that the branch at the end of this block may skip.
  std::optional<ptx::CursorStep> cursor_step_after(uint32_t index) const {
    const std::vector<PlacedBlock>& blocks = lowering_.layout().blocks();
    if (index + 1 == blocks.size() || blocks[index].begin == blocks[index].end ||
        blocks[index + 1].begin != blocks[index].end) {
      return std::nullopt;
    }
    return ptx::cursor_step_at(*code_.body, lowering_.def_use(), blocks[index].end - 1,
                               blocks[index + 1].end);
  }

  // A merge compares keys past the end of an input, and discards the outcome by its indices. So a step on an
  // undefined test is no fault yet. It only spoils the key, on both paths.
  void spoil_keys(const ptx::CursorStep& step, Value test) {
    for (const uint32_t reg : step.loaded) {
      const Value key =
          lowering_.output({.kind = ptx::Operand::Kind::reg, .index = reg}, code_.body->registers[reg]);
      lowering_.emit(inherit_undefined, {key}, {key, test}, {Flow::own});
    }
  }

  void decode_basic_block(const PlacedBlock& block, uint32_t index) {
    const std::vector<ptx::Instruction>& instructions = code_.body->instructions;
    lowering_.begin_basic_block(index);
    lowering_.begin_instruction(nullptr);
    Counter* counter = nullptr;
    if (lowering_.kernel().program().options().counts_executions && block.begin != block.end) {
      counter = &code_.counters.emplace_back(block.begin, block.end);
      isa::emit_count(lowering_, counter->entered);
    }
    const std::optional<ptx::CursorStep> step = cursor_step_after(index);
    for (uint32_t at = block.begin; at < block.end; ++at) {
      lowering_.begin_instruction(&instructions[at]);
      if (counter != nullptr && at + 1 == block.end && instructions[at].guard)
        isa::emit_count(lowering_, counter->taken);
      if (at + 1 == block.end) emit_loop_exits(at);
      if (at + 1 == block.end && step) {
        open_step_.emplace(*step, lowering_.guard().first);
        spoil_keys(*step, open_step_->second);
        decode_instruction(instructions[at]);
        code_.sites.back().flow = {Flow::own};
      } else {
        decode_instruction(instructions[at]);
      }
    }
    if (open_step_ && open_step_->first.end == block.end) {
      spoil_keys(open_step_->first, open_step_->second);
      open_step_.reset();
    }
    if (!block.falls_to) {
      if (block.begin == block.end) isa::emit_return(lowering_);
      return;
    }
    const uint32_t next = lowering_.layout().target(index, *block.falls_to);
    lowering_.begin_instruction(nullptr);
    if (next != index + 1) isa::emit_branch(lowering_, lowering_.guard(), next);
  }

  // A guard becomes a branch around its instruction, so that no handler has to know about guards.
  void decode_instruction(const ptx::Instruction& instruction) {
    if (!instruction.guard || opcode_of(instruction) == "bra") return lower(instruction);
    const auto [predicate, sense] = lowering_.guard();
    const Lowering::Label after = lowering_.new_label();
    isa::emit_branch(lowering_, {predicate, !sense}, after);
    lowering_.begin_instruction(&instruction);
    lower(instruction);
    lowering_.bind(after);
  }

  void lower(const ptx::Instruction& instruction) {
    const auto [entry, is_new] = forms_.try_emplace(instruction.mnemonic);
    if (is_new) entry->second = Forms::all().find(instruction.mnemonic);
    const std::string name = "the instruction `" + instruction.mnemonic + '`';
    if (entry->second == nullptr) return lowering_.refuse_instruction(name + " is not supported");
    try {
      wgmma_registers_.emit_check();
      entry->second->lower(lowering_);
      lowering_.end_instruction();
    } catch (const ptx::Error& error) {
      lowering_.refuse_instruction(name + " cannot be run: " + error.what());
    }
  }

  Code& code_;
  Lowering lowering_;
  WgmmaRegisters wgmma_registers_;
  std::unordered_map<std::string_view, const Form*> forms_;
  // By instruction: the loop, and whether it is left when the instruction's guard passes.
  std::multimap<uint32_t, std::pair<uint32_t, bool>> loop_exits_;
  std::optional<std::pair<ptx::CursorStep, Value>> open_step_;  // With its test.
};

}  // namespace

void decode(Kernel& kernel, Code& code) {
  try {
    code.body = &code.module->body_of(*code.function);
    Decoder(kernel, code).decode_body();
  } catch (const ptx::Error& error) {
    static const ptx::Body* const kNoBody = new ptx::Body;
    code.body = kNoBody;
    code.local_objects.clear();
    code.uneven_loops.clear();
    code.local_size = 0;
    Decoder(kernel, code).refuse_body(error.what());
  }
}

}  // namespace warpcheck::machine
