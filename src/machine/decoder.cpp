#include "machine/decoder.hpp"

#include "machine/forms.hpp"
#include "machine/isa/common_ops.hpp"
#include "machine/lowering.hpp"
#include "ptx/error.hpp"

namespace warpcheck::machine {
namespace {

class Decoder {
 public:
  Decoder(Kernel& kernel, Code& code) : code_(code), lowering_(kernel, code) {}

  void decode_body() {
    const std::vector<PlacedBlock>& blocks = lowering_.layout().blocks();
    for (uint32_t index = 0; index < blocks.size(); ++index) decode_basic_block(blocks[index], index);
    // If the last instruction is guarded, the label after it needs an op to point to.
    lowering_.begin_instruction(nullptr);
    isa::emit_return(lowering_);
    lowering_.finish();
  }

  void refuse_body(const std::string& reason) {
    lowering_.refuse_instruction(reason);
    lowering_.finish();
  }

 private:
  void decode_basic_block(const PlacedBlock& block, uint32_t index) {
    const std::vector<ptx::Instruction>& instructions = code_.body->instructions;
    lowering_.begin_basic_block(index);
    lowering_.begin_instruction(nullptr);
    Counter* counter = nullptr;
    if (lowering_.kernel().program().options().counts_executions && block.begin != block.end) {
      counter = &code_.counters.emplace_back(block.begin, block.end);
      isa::emit_count(lowering_, counter->entered);
    }
    for (uint32_t at = block.begin; at < block.end; ++at) {
      lowering_.begin_instruction(&instructions[at]);
      if (counter != nullptr && at + 1 == block.end && instructions[at].guard)
        isa::emit_count(lowering_, counter->taken);
      decode_instruction(instructions[at]);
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
      entry->second->lower(lowering_);
      lowering_.end_instruction();
    } catch (const ptx::Error& error) {
      lowering_.refuse_instruction(name + " cannot be run: " + error.what());
    }
  }

  Code& code_;
  Lowering lowering_;
  std::unordered_map<std::string_view, const Form*> forms_;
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
    code.local_size = 0;
    Decoder(kernel, code).refuse_body(error.what());
  }
}

}  // namespace warpcheck::machine
