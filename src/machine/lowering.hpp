// What a form uses to turn its instruction into ops. An operand that does not fit throws ptx::Error.
#pragma once

#include <map>

#include "machine/kernel.hpp"
#include "machine/layout.hpp"
#include "machine/local_objects.hpp"
#include "ptx/analysis/def_use.hpp"

namespace warpcheck::machine {

struct Address {
  Value base;  // 32 or 64 bits.
  int64_t displacement = 0;
};

// Whether a register may be wider than the instruction's type, as it may for ld, st and cvt.
enum class Fit { exact, loose };

class Lowering {
 public:
  using Label = uint32_t;

  Lowering(Kernel& kernel, Code& code);

  Kernel& kernel() const { return kernel_; }
  const Code& code() const { return code_; }
  const ptx::DefUse& def_use() const { return def_use_; }

  // These describe the instruction that is being lowered.
  const ptx::Instruction& instruction() const { return *instruction_; }
  bool has(std::string_view modifier) const;
  // The index of the first of `choices` that the instruction has, or their count if it has none.
  size_t choice(std::initializer_list<std::string_view> choices) const;
  Type type(size_t nth = 0) const;
  Space space() const;
  size_t operand_count() const { return instruction_->operands.size(); }
  void expect_operands(size_t count) const;
  const ptx::Operand& operand(size_t index) const;
  // The parts of a vector or a pair, or else the operand alone.
  std::vector<ptx::Operand> parts(size_t index) const;
  [[noreturn]] static void refuse(const std::string& reason);
  // For the op just emitted, if it may find only when it runs that it is not supported.
  void set_refusal(std::string reason) { code_.sites.back().refusal = std::move(reason); }

  Value input(const ptx::Operand& operand, Type type, Fit fit = Fit::exact);
  Value output(const ptx::Operand& operand, Type type, Fit fit = Fit::exact);
  Value input(size_t index, Type type, Fit fit = Fit::exact) { return input(operand(index), type, fit); }
  Value output(size_t index, Type type, Fit fit = Fit::exact) { return output(operand(index), type, fit); }
  // The low and high halves of a 128-bit register.
  std::array<Value, 2> halves(const ptx::Operand& operand);
  Address address(const ptx::Operand& operand);
  // The index of the kernel parameter that an operand names.
  std::optional<uint32_t> kernel_parameter(const ptx::Operand& operand) const;
  bool is_ever_read(const ptx::Operand& operand) const;
  Value constant(uint64_t bits, Type type);
  Value argument(uint32_t offset, Type type);
  // Whether a constant can stand for the register throughout, because only this instruction sets it.
  bool can_alias(const ptx::Operand& operand, Type type) const;
  void alias(const ptx::Operand& operand, Value constant) { aliases_[operand.index] = constant.slot; }
  Value temporary(Type type);
  Value carry_flag();

  // The reference is valid only until the next op is emitted.
  Op& emit(Handler handler, std::vector<Value> outputs, const std::vector<Value>& inputs, Flow flow = {});

  // The instruction's guard: a predicate, and the value of it that lets the instruction run.
  std::pair<Value, bool> guard();
  Label label_of(const ptx::Operand& operand) const;
  bool leads_to_exit(const ptx::Operand& label) const;
  // The op's `immediate` becomes the distance to the label.
  Op& emit_jump(Handler handler, const std::vector<Value>& inputs, Label label);

  // The rest is for the decoder. The label of a basic block is its index in the layout.
  const Layout& layout() const { return layout_; }
  void begin_basic_block(uint32_t index);
  void begin_instruction(const ptx::Instruction* instruction);
  void end_instruction();
  // Replaces what the instruction emitted with an op that refuses to run.
  void refuse_instruction(std::string reason);
  Label new_label();
  void bind(Label label) { labels_[label] = code_.ops.size(); }
  void finish();

 private:
  Value register_value(const ptx::Operand& operand, Type type, Fit fit);
  Address address_of_name(const ptx::Operand& name);
  Address address_of_variable(const Definition& definition);

  Kernel& kernel_;
  Code& code_;
  Layout layout_;
  LocalObjects local_objects_;
  ptx::DefUse def_use_;
  std::vector<Width> registers_;
  // For each register that has been mentioned: its own slot, or that of the constant which stands for it.
  std::vector<std::optional<Slot>> aliases_;
  std::map<uint32_t, Value> high_halves_;
  std::optional<Value> carry_flag_;
  std::map<std::pair<uint64_t, Width>, Slot> constant_slots_;
  uint32_t constants_size_ = 0;
  std::vector<size_t> labels_;
  uint32_t basic_block_ = 0;

  const ptx::Instruction* instruction_ = nullptr;
  std::vector<std::string_view> modifiers_;
  size_t first_op_ = 0;
  // Results to widen at the instruction's end: the register, then the temporary.
  std::vector<std::pair<Value, Value>> widenings_;
};

}  // namespace warpcheck::machine
