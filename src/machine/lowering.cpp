#include "machine/lowering.hpp"

#include <algorithm>
#include <cassert>

#include "machine/forms.hpp"
#include "machine/isa/common_ops.hpp"
#include "machine/lanes.hpp"
#include "machine/slots.hpp"
#include "ptx/error.hpp"

namespace warpcheck::machine {
namespace {

using Kind = ptx::Operand::Kind;

}  // namespace

Lowering::Lowering(Kernel& kernel, Code& code)
    : kernel_(kernel),
      code_(code),
      layout_(*code.body),
      local_objects_(code),
      def_use_(*code.body),
      aliases_(code.body->registers.size()),
      labels_(layout_.blocks().size()) {
  for (const Type type : code.body->registers) registers_.push_back(width_of(type));
  const ptx::Function& function = *code.function;
  const size_t passed = function.is_kernel ? 0 : function.results.size() + function.parameters.size();
  for (size_t index = 0; index <= passed; ++index) code.entry_slots.push_back(temporary(Type::b64).slot);
}

bool Lowering::has(std::string_view modifier) const { return std::ranges::count(modifiers_, modifier) != 0; }

size_t Lowering::choice(std::initializer_list<std::string_view> choices) const {
  return std::ranges::find_if(choices, [&](std::string_view modifier) { return has(modifier); }) -
         choices.begin();
}

Type Lowering::type(size_t nth) const {
  for (const std::string_view modifier : modifiers_) {
    const auto named = ptx::type_named(modifier);
    if (named && nth-- == 0) return *named;
  }
  refuse("it lacks a type");
}

Space Lowering::space() const {
  for (const std::string_view modifier : modifiers_) {
    if (const auto named = ptx::space_named(modifier)) return *named;
  }
  return Space::generic;
}

void Lowering::expect_operands(size_t count) const {
  if (operand_count() != count) refuse("it should have " + std::to_string(count) + " operands");
}

const ptx::Operand& Lowering::operand(size_t index) const {
  if (index >= operand_count()) refuse("it has too few operands");
  return instruction_->operands[index];
}

std::vector<ptx::Operand> Lowering::parts(size_t index) const {
  const ptx::Operand& whole = operand(index);
  if (whole.kind != Kind::vector && whole.kind != Kind::pair) return {whole};
  if (whole.parts.empty()) refuse("it has an empty vector");
  return whole.parts;
}

void Lowering::refuse(const std::string& reason) { throw ptx::Error(reason); }

Value Lowering::register_value(const ptx::Operand& operand, Type type, Fit fit) {
  const Type declared = code_.body->registers[operand.index];
  const uint32_t size = ptx::size_of(declared);
  const bool may_be_wider = fit == Fit::loose && type != Type::pred && size > ptx::size_of(type);
  if ((size != ptx::size_of(type) && !may_be_wider) || declared == Type::b128 || operand.value != 0) {
    refuse("the register " + std::string(operand.name) + " does not hold a " +
           std::string(ptx::name_of(type)));
  }
  std::optional<Slot>& slot = aliases_[operand.index];
  slot = slot.value_or(register_slot(operand.index));
  return {*slot, width_of(declared) == width_of(type) ? type : declared};
}

Value Lowering::input(const ptx::Operand& operand, Type type, Fit fit) {
  switch (operand.kind) {
    case Kind::reg: {
      if (!operand.selector.empty())
        refuse("the selector " + std::string(operand.selector) + " is not supported here");
      const Value value = register_value(operand, type, fit);
      if (operand.negated) {
        if (type != Type::pred) refuse("only a predicate can be negated");
        return isa::emit_not(*this, value);
      }
      return value.type == type ? value : isa::emit_resize(*this, temporary(type), value);
    }
    case Kind::integer:
    case Kind::f32:
    case Kind::f64: {
      const bool is_stack_offset = operand_count() == 3 && operand.kind == Kind::integer;
      return constant(is_stack_offset && type == Type::u64
                          ? local_objects_.adjusted(this->operand(1), operand.value)
                          : ptx::bits_of(operand, type),
                      type);
    }
    case Kind::special:
      return isa::emit_special(*this, temporary(type), operand);
    case Kind::variable:
    case Kind::symbol: {
      const Address named = address_of_name(operand);
      if (!is_constant(named.base.slot)) {
        if (width_of(type) != Width::wide) refuse("a 32-bit address of local memory is not supported");
        return isa::emit_add(*this, named.base, named.displacement);
      }
      const bool fits =
          width_of(type) == Width::wide || static_cast<uint64_t>(named.displacement) <= UINT32_MAX;
      if (!fits) refuse("a 32-bit address of " + std::string(operand.name) + " is not supported");
      return constant(named.displacement, type);
    }
    default:
      refuse("one of its operands is not a value");
  }
}

Value Lowering::output(const ptx::Operand& operand, Type type, Fit fit) {
  if (operand.kind == Kind::sink) return temporary(type);
  if (operand.kind != Kind::reg) refuse("its result must go to a register");
  const Value value = register_value(operand, type, fit);
  if (value.type == type) return value;
  return widenings_.emplace_back(value, temporary(type)).second;
}

std::array<Value, 2> Lowering::halves(const ptx::Operand& operand) {
  if (operand.kind != Kind::reg || code_.body->registers[operand.index] != Type::b128) {
    refuse("it needs a 128-bit register");
  }
  const auto [high, is_new] = high_halves_.try_emplace(operand.index);
  if (is_new) high->second = temporary(Type::b64);
  return {Value{register_slot(operand.index), Type::b64}, high->second};
}

Address Lowering::address(const ptx::Operand& operand) {
  if (operand.kind != Kind::address || operand.parts.size() != 1) refuse("it needs an address in brackets");
  const ptx::Operand& base = operand.parts[0];
  if (base.kind == Kind::reg) {
    const Type type = ptx::size_of(code_.body->registers[base.index]) == 8 ? Type::b64 : Type::b32;
    return {input(base, type), local_objects_.adjusted(base, operand.value)};
  }
  if (base.kind == Kind::integer) return {constant(0, Type::b64), operand.value};
  Address named = address_of_name(base);
  named.displacement = static_cast<int64_t>(static_cast<uint64_t>(named.displacement) + operand.value);
  const bool is_shared =
      is_constant(named.base.slot) && static_cast<uint64_t>(named.displacement) <= UINT32_MAX;
  if (is_shared && space() == Space::generic) named.displacement += kSharedWindow;
  return named;
}

// If the base of the address is a constant, it is always zero.
Address Lowering::address_of_name(const ptx::Operand& name) {
  Address named;
  if (const auto parameter = kernel_parameter(name)) {
    named = {constant(0, Type::b64),
             static_cast<int64_t>(parameter_address(*parameter, kernel_.parameters()[*parameter].offset))};
  } else if (name.kind == Kind::symbol) {
    const Definition definition = kernel_.program().resolve(name.name, code_.module);
    if (definition.module == nullptr)
      refuse("nothing in the program's PTX defines " + std::string(name.name));
    named = address_of_variable(definition);
  } else if (name.kind != Kind::variable) {
    refuse("one of its operands is not an address");
  } else if (name.index + 1 < code_.entry_slots.size()) {
    named = {{code_.entry_slots[name.index + 1], Type::b64}};
  } else if (const ptx::Variable& variable = code_.body->variables[name.index];
             variable.space == Space::local || variable.space == Space::param) {
    named = {{code_.entry_slots[0], Type::b64},
             static_cast<int64_t>(local_objects_.displacement_of(name.index))};
  } else {
    named = address_of_variable({.module = code_.module, .variable = &variable});
  }
  named.displacement = static_cast<int64_t>(static_cast<uint64_t>(named.displacement) + name.value);
  return named;
}

Address Lowering::address_of_variable(const Definition& definition) {
  Program& program = kernel_.program();
  uint64_t address = 0;
  if (definition.function != nullptr) {
    address = program.address_of_function(definition);
  } else if (definition.variable->space == Space::shared) {
    address = kernel_.shared_address_of(*definition.variable);
  } else {
    address = program.storage_of(definition).region.address;
  }
  return {constant(0, Type::b64), static_cast<int64_t>(address)};
}

std::optional<uint32_t> Lowering::kernel_parameter(const ptx::Operand& operand) const {
  const size_t results = code_.function->results.size();
  const bool is_parameter = operand.kind == Kind::variable && code_.function->is_kernel &&
                            operand.index - results < code_.function->parameters.size();
  return is_parameter ? std::optional<uint32_t>(operand.index - results) : std::nullopt;
}

bool Lowering::is_ever_read(const ptx::Operand& operand) const {
  return operand.kind != Kind::sink && (operand.kind != Kind::reg || !def_use_.uses(operand.index).empty());
}

Value Lowering::constant(uint64_t bits, Type type) {
  const Width width = width_of(type);
  const auto [entry, is_new] = constant_slots_.try_emplace({bits, width}, constants_size_ + 1);
  if (is_new) constants_size_ += kWarpSize * (width == Width::wide ? 8 : 4);
  return {entry->second, type};
}

Value Lowering::argument(uint32_t offset, Type type) {
  const Value value{constants_size_ + 1, type};
  constants_size_ += kWarpSize * ptx::size_of(type);
  code_.bound_arguments.push_back({value, offset});
  return value;
}

bool Lowering::can_alias(const ptx::Operand& operand, Type type) const {
  return operand.kind == Kind::reg && def_use_.definitions(operand.index).size() == 1 &&
         !aliases_[operand.index] && !instruction_->guard && ptx::size_of(type) >= 4 &&
         ptx::size_of(type) == ptx::size_of(code_.body->registers[operand.index]);
}

Value Lowering::temporary(Type type) {
  registers_.push_back(width_of(type));
  return {register_slot(registers_.size() - 1), type};
}

Value Lowering::carry_flag() {
  if (!carry_flag_) carry_flag_ = temporary(Type::pred);
  return *carry_flag_;
}

Op& Lowering::emit(Handler handler, std::vector<Value> outputs, const std::vector<Value>& inputs, Flow flow) {
  Site& site = code_.sites.emplace_back(Site{.code = &code_,
                                             .instruction = instruction_,
                                             .output_count = static_cast<uint32_t>(outputs.size()),
                                             .index = kernel_.next_site_index(),
                                             .flow = flow});
  assert(std::ranges::none_of(outputs, is_constant, &Value::slot) &&
         "constants are shared, so no op writes one");
  site.operands = std::move(outputs);
  site.operands.insert(site.operands.end(), inputs.begin(), inputs.end());
  return code_.ops.emplace_back(Op{.run = handler, .site = &site});
}

std::pair<Value, bool> Lowering::guard() {
  if (instruction_ == nullptr || !instruction_->guard) return {constant(1, Type::pred), true};
  return {{register_slot(instruction_->guard->index), Type::pred}, !instruction_->guard->negated};
}

Lowering::Label Lowering::label_of(const ptx::Operand& operand) const {
  if (operand.kind != Kind::label) refuse("its target is not a label");
  return layout_.target(basic_block_, operand.index);
}

bool Lowering::leads_to_exit(const ptx::Operand& label) const {
  const std::vector<ptx::Instruction>& instructions = code_.body->instructions;
  if (label.kind != Kind::label || label.index == instructions.size() || instructions[label.index].guard)
    return false;
  const std::string_view opcode = opcode_of(instructions[label.index]);
  return opcode == "exit" || (opcode == "ret" && code_.function->is_kernel);
}

Op& Lowering::emit_jump(Handler handler, const std::vector<Value>& inputs, Label label) {
  Op& op = emit(handler, {}, inputs, {Flow::decide});
  code_.sites.back().jumps = true;
  op.immediate = label;
  return op;
}

void Lowering::begin_basic_block(uint32_t index) {
  basic_block_ = index;
  bind(index);
}

void Lowering::begin_instruction(const ptx::Instruction* instruction) {
  instruction_ = instruction;
  modifiers_ = modifiers_of(instruction != nullptr ? instruction->mnemonic : std::string_view());
  first_op_ = code_.ops.size();
}

void Lowering::end_instruction() {
  for (const auto& [to, from] : std::exchange(widenings_, {})) isa::emit_resize(*this, to, from);
}

void Lowering::refuse_instruction(std::string reason) {
  widenings_.clear();
  code_.ops.resize(first_op_);
  code_.sites.resize(first_op_);
  isa::emit_refusal(*this);
  code_.sites.back().refusal = std::move(reason);
}

Lowering::Label Lowering::new_label() {
  labels_.emplace_back();
  return labels_.size() - 1;
}

void Lowering::finish() {
  for (size_t index = 0; index < code_.ops.size(); ++index) {
    Op& op = code_.ops[index];
    assert(op.site == &code_.sites[index] && "ops and sites are in step");
    if (!op.site->jumps) continue;
    assert(labels_[op.immediate] < code_.ops.size() && "a jump lands on an op");
    op.immediate = static_cast<int64_t>(labels_[op.immediate] - index);
  }
  code_.constants = ZeroedBuffer(constants_size_);
  for (const auto& [constant, slot] : constant_slots_) {
    const auto [bits, width] = constant;
    void* lanes = code_.constants.data() + slot - 1;
    if (width == Width::predicate) *static_cast<Lanes*>(lanes) = bits != 0 ? kAllLanes : 0;
    if (width == Width::narrow) static_cast<PerLane<uint32_t>*>(lanes)->fill(bits);
    if (width == Width::wide) static_cast<PerLane<uint64_t>*>(lanes)->fill(bits);
  }
  for (uint32_t number = 0; code_.module->is_for_debugging() && number < code_.body->registers.size();
       ++number) {
    if (const std::optional<Slot> slot = aliases_[number];
        slot && may_hold_variable(number, *code_.body, def_use_))
      code_.kept_registers[number] = {*slot, code_.body->registers[number]};
  }
  assign_slots(code_, registers_);
}

}  // namespace warpcheck::machine
