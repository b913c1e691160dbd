#include "rewrite/proof/semantics.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace warpcheck::rewrite {
namespace {

using ptx::Operand;
using ptx::Space;

// A word below this is taken for a number, even if some memory has that address.
const Range kGlobalAddresses{power_of_two(32), power_of_two(62)};
const Range kWindowAddresses{0, power_of_two(31) - power_of_two(24)};

std::optional<IntegerType> integer_type_named(std::string_view part) {
  const std::optional<ptx::Type> type = ptx::type_named('.' + std::string(part));
  if (!type || bits_in(*type) == 0) return std::nullopt;
  return IntegerType{bits_in(*type), ptx::is_signed(*type)};
}

}  // namespace

int bits_in(ptx::Type type) {
  using enum ptx::Type;
  const bool is_integer = type >= b8 && type <= s64 && type != b128 && type != u16x2;
  return type == pred ? 1 : is_integer ? 8 * static_cast<int>(ptx::size_of(type)) : 0;
}

// One instruction, for one of its results.
class Semantics::Evaluation {
 public:
  Evaluation(Semantics& owner, const ptx::Instruction& instruction, uint32_t reg, const Registers& registers,
             const Facts& facts)
      : owner_(owner),
        atoms_(owner.atoms_),
        operands_(instruction.operands),
        registers_(registers),
        facts_(facts),
        math_(owner.atoms_, facts),
        parts_(parts_of(instruction.mnemonic)),
        reg_(reg),
        bits_(bits_in(owner.routine_.body.registers[reg])) {
    const std::vector<Operand>& results = operands_[0].parts;
    element_ = std::ranges::find_if(results,
                                    [&](const Operand& part) {
                                      return part.kind == Operand::Kind::reg && part.index == reg;
                                    }) -
               results.begin();
  }

  // Null if nothing is known.
  Known run() {
    const std::optional<IntegerType> type = integer_type_named(parts_.back());
    if (!type || has("sat") || has("relu")) return nullptr;
    type_ = *type;
    const std::string_view opcode = parts_[0];
    if (opcode == "ld" || opcode == "ldu" || opcode == "atom") return load();
    if (opcode == "cvt") return conversion();
    if (opcode == "setp") return comparison();
    if (opcode == "mov") return move();
    if (opcode == "popc" || opcode == "clz") return math_.within({0, type_.bits}, bits_);
    if (element_ != 0 || bits_ != type_.bits * (has("wide") ? 2 : 1)) return nullptr;
    return type_.bits == 1 ? logic(opcode) : arithmetic(opcode);
  }

 private:
  bool has(std::string_view part) const { return std::ranges::count(parts_, part) != 0; }

  Known input(size_t index, int bits = 0) const {
    bits = bits != 0 ? bits : type_.bits;
    return index < operands_.size() ? owner_.value_of(operands_[index], bits, registers_)
                                    : math_.anything(bits);
  }

  Known arithmetic(std::string_view opcode) const {
    if (opcode == "add") return addition();
    if (opcode == "sub") return math_.make(input(1)->form - input(2)->form, bits_);
    if (opcode == "neg") return math_.make(input(1)->form * -1, bits_);
    if (opcode == "not") return math_.make(input(1)->form * -1 - 1, bits_);
    if (opcode == "mul") return product();
    if (opcode == "mad") return math_.sum(product(), input(3, bits_), bits_);
    if (opcode == "div") return math_.quotient(input(1), input(2), type_);
    if (opcode == "rem") return math_.remainder(input(1), input(2), type_);
    if (opcode == "min" || opcode == "max") return math_.extreme(input(1), input(2), type_, opcode == "min");
    if (opcode == "shl") return math_.shifted_left(input(1), input(2, 32), bits_);
    if (opcode == "shr") return math_.shifted_right(input(1), input(2, 32), type_);
    if (opcode == "and") return math_.masked(input(1), input(2), bits_);
    if (opcode == "or" || opcode == "xor") return mixture(opcode == "or");
    if (opcode == "selp") return math_.chosen(input(3, 1), input(1), input(2), bits_);
    if (opcode == "bfe" || opcode == "bfi") return field(opcode == "bfi");
    if (opcode == "cvta") return other_address();
    // Another lane has run the same code, so its value has the same range.
    if (opcode == "shfl") return math_.within(atoms_.range(input(1)->form, facts_), bits_);
    return nullptr;
  }

  Known addition() const {
    const Routine& routine = owner_.routine_;
    const Known first = input(1);
    const Term* depot = atoms_.root_in(first->form);
    if (depot != nullptr && routine.depot.is_stack_pointer(operands_[1]) && operands_.size() > 2 &&
        operands_[2].kind == Operand::Kind::integer) {
      if (const auto array = routine.depot_objects.find(operands_[2].value);
          array != routine.depot_objects.end())
        return math_.make(owner_.address_of(array->second, atoms_[depot->atom].is_generic), bits_);
    }
    return math_.sum(first, input(2), bits_);
  }

  Known product() const {
    return has("hi") ? math_.high_product(input(1), input(2), type_)
                     : math_.product(input(1), input(2), type_, bits_);
  }

  Known mixture(bool is_or) const {
    const Known first = input(1);
    const Known second = input(2);
    if (!first->form.is_constant() || !second->form.is_constant()) return math_.mixed(first, second, bits_);
    return math_.make(is_or ? first->ones | second->ones : first->ones ^ second->ones, bits_);
  }

  Known field(bool inserts) const {
    const Known position = input(inserts ? 3 : 2, 32);
    const Known length = input(inserts ? 4 : 3, 32);
    if (!position->form.is_constant() || !length->form.is_constant() ||
        position->ones + length->ones > static_cast<uint64_t>(bits_) || length->ones == 0)
      return nullptr;
    const Form mask = power_of_two(static_cast<int>(length->ones)) - 1;
    if (!inserts) {
      const Known bits =
          math_.masked(math_.shifted_right(input(1), position, {bits_}), math_.make(mask, bits_), bits_);
      return type_.is_signed && bits->ones >> (length->ones - 1) != 0 ? nullptr : bits;
    }
    const Known inserted =
        math_.shifted_left(math_.masked(input(1), math_.make(mask, bits_), bits_), position, bits_);
    const Known hole = math_.make(mask * -power_of_two(static_cast<int>(position->ones)) - 1, bits_);
    return math_.sum(math_.masked(input(2), hole, bits_), inserted, bits_);
  }

  Known other_address() const {
    Known address = input(1);
    if (has("global") || has("const")) return address;
    const Term* root = atoms_.root_in(address->form);
    if (root == nullptr || atoms_[root->atom].root.kind != Root::Kind::object) return nullptr;
    const uint32_t object = atoms_[root->atom].root.index;
    const std::string_view space = ptx::keyword_of(owner_.code_.objects()[object].variable->space).substr(1);
    const bool is_its_space =
        std::ranges::any_of(parts_, [&](std::string_view part) { return part.starts_with(space); });
    if (!is_its_space || atoms_[root->atom].is_generic != has("to")) return nullptr;
    return math_.make(address->form - Form::of_atom(root->atom) + owner_.address_of(object, !has("to")),
                      bits_);
  }

  Known logic(std::string_view opcode) const {
    if (opcode == "not") return math_.negation(input(1));
    return combined(opcode, input(1), input(2));
  }

  Known combined(std::string_view how, const Known& first, const Known& second) const {
    if (how == "and") return math_.conjunction(first, second);
    if (how == "or") return math_.negation(math_.conjunction(math_.negation(first), math_.negation(second)));
    if (how != "xor" || !second->form.is_constant()) return nullptr;
    return second->form == 0 ? first : math_.negation(first);
  }

  Known comparison() const {
    const std::string_view how = parts_[1];
    const bool is_lower = how == "lt" || how == "lo";
    const bool is_higher = how == "gt" || how == "hi";
    const bool is_reversed = is_higher || how == "le" || how == "ls";
    const IntegerType type{type_.bits,
                           type_.is_signed && how != "lo" && how != "hi" && how != "ls" && how != "hs"};
    Known result = how == "eq" || how == "ne"
                       ? math_.differs(input(1), input(2), type.bits)
                       : math_.is_less(input(is_reversed ? 2 : 1), input(is_reversed ? 1 : 2), type);
    if ((is_lower || is_higher || how == "ne") == (element_ != 0)) result = math_.negation(result);
    return operands_.size() > 3 ? combined(parts_[2], result, input(3, 1)) : result;
  }

  Known conversion() const {
    const std::optional<IntegerType> to = integer_type_named(parts_[parts_.size() - 2]);
    if (!to || parts_.size() != 3) return nullptr;
    return math_.converted(math_.converted(input(1), type_, to->bits), *to, bits_);
  }

  Known move() const {
    if (operands_[0].kind == Operand::Kind::reg) return bits_ == type_.bits ? input(1) : nullptr;
    return element_ == 0 ? math_.make(input(1)->form, bits_) : nullptr;
  }

  Known load() const {
    if (const std::optional<uint32_t> offset = offset_in_arguments())
      return owner_.argument_at(*offset, type_, bits_);
    if (type_.bits < bits_) return math_.within(Range::of_type(type_.bits, type_.is_signed), bits_);
    // A check reads the root from its register, so nothing else may write that.
    if (bits_ != 64 || owner_.routine_.def_use.definitions(reg_).size() != 1) return nullptr;
    const Atom pointer{.range = Range::of_type(64, true), .root = {Root::Kind::loaded, reg_}};
    return math_.make(Form::of_atom(atoms_.add(pointer)), 64);
  }

  std::optional<uint32_t> offset_in_arguments() const {
    const Routine& routine = owner_.routine_;
    if (!routine.function.is_kernel || parts_[0] != "ld" || operands_.size() < 2 ||
        operands_[1].parts.empty() || (!has("param") && !has("param::entry")))
      return std::nullopt;
    const Form address = owner_.value_of(operands_[1].parts[0], 64, registers_)->form;
    const Term* root = atoms_.root_in(address);
    if (root == nullptr || address.terms.size() != 1 || atoms_[root->atom].root.kind != Root::Kind::object)
      return std::nullopt;
    const ptx::Variable& parameter = *owner_.code_.objects()[atoms_[root->atom].root.index].variable;
    const Wide offset = address.constant + operands_[1].value + static_cast<Wide>(element_) * type_.bits / 8;
    if (parameter.space != Space::param || offset < 0 || offset + type_.bits / 8 > parameter.size)
      return std::nullopt;
    return owner_.code_.argument_offsets()[&parameter - routine.body.variables.data()] +
           static_cast<uint32_t>(offset);
  }

  Semantics& owner_;
  Atoms& atoms_;
  const std::vector<Operand>& operands_;
  const Registers& registers_;
  const Facts& facts_;
  const Arithmetic math_;
  const std::vector<std::string_view> parts_;
  const uint32_t reg_;
  const int bits_;  // Of the register, which may be wider than the type.
  size_t element_ = 0;
  IntegerType type_;
};

bool Semantics::is_modelled(const ptx::Instruction& instruction) {
  const std::vector<std::string_view> parts = parts_of(instruction.mnemonic);
  if (parts[0] == "ld") return instruction.mnemonic.find(".param") != std::string::npos;
  return parts[0] != "atom" && parts[0] != "ldmatrix" && integer_type_named(parts.back());
}

Known Semantics::result_of(const ptx::Instruction& instruction, uint32_t reg, const Registers& registers,
                           const Facts& facts) {
  const Known known = Evaluation(*this, instruction, reg, registers, facts).run();
  return known != nullptr ? known : Arithmetic(atoms_, facts).anything(bits_in(routine_.body.registers[reg]));
}

Known Semantics::value_of(const Operand& operand, int bits, const Registers& registers) {
  const Arithmetic math(atoms_, nullptr);
  if (operand.kind == Operand::Kind::integer)
    return math.make(bits == 1 ? operand.value != 0 : operand.value, bits);
  if (operand.kind == Operand::Kind::special) return math.make(special(operand), bits);
  if (const std::optional<uint32_t> object = code_.object_named(routine_, operand))
    return math.make(address_of(*object, false) + operand.value, bits);
  if (operand.kind != Operand::Kind::reg || !operand.selector.empty() || operand.value != 0 ||
      bits_in(routine_.body.registers[operand.index]) < bits || (operand.negated && bits != 1))
    return math.anything(bits);
  return operand.negated ? math.negation(registers(operand.index)) : registers(operand.index);
}

Form Semantics::address_of(uint32_t object, bool is_generic) {
  const Object& named = code_.objects()[object];
  const Root root{Root::Kind::object, object};
  const auto [entry, is_new] = pointers_.try_emplace({root, is_generic});
  if (is_new) {
    entry->second =
        atoms_.add({.range = is_generic || named.is_in_global_memory() ? kGlobalAddresses : kWindowAddresses,
                    .root = root,
                    .is_generic = is_generic,
                    .zeros = std::countr_zero(named.alignment)});
  }
  return Form::of_atom(entry->second);
}

// A number that a thread sees the same each time.
Form Semantics::once(const std::string& name, Range range) {
  const auto [entry, is_new] = invariants_.try_emplace(name, range.low);
  if (is_new && range.low != range.high) entry->second = Form::of_atom(atoms_.add({range}));
  return entry->second;
}

Form Semantics::special(const Operand& name) {
  const size_t axis =
      std::string_view("xyz").find(name.selector.substr(std::min<size_t>(1, name.selector.size())));
  const std::string whole = std::string(name.name).append(name.selector);
  if (name.name == "%laneid") return once(whole, {0, 31});
  if (name.selector.size() == 2 && axis < 3) {
    const Range blocks = shape_.is_general ? Range{1, axis == 0 ? INT32_MAX : UINT16_MAX}
                                           : Range{shape_.grid[axis], shape_.grid[axis]};
    if (name.name == "%tid") return once(whole, {0, Wide{shape_.block[axis]} - 1});
    if (name.name == "%ntid") return shape_.block[axis];
    if (name.name == "%ctaid") return once(whole, {0, blocks.high - 1});
    if (name.name == "%nctaid") return once(whole, blocks);
  }
  return Form::of_atom(atoms_.add({Range::of_type(64, true)}));
}

Known Semantics::argument_at(uint32_t offset, IntegerType type, int bits) {
  const Arithmetic math(atoms_, nullptr);
  Premise premise{Premise::Kind::value, offset, static_cast<uint32_t>(type.bits / 8)};
  std::memcpy(&premise.value, &shape_.arguments[offset], premise.size);
  if (type.bits == 64 && premise.value >= kGlobalAddresses.low && shape_.is_pointer(premise.value)) {
    premise.kind = Premise::Kind::pointer;
  } else if (shape_.is_general) {
    premise.kind = Premise::Kind::no_pointer;
  }
  const auto is_same = [&](const Premise& other) {
    return other.offset == offset && other.size == premise.size;
  };
  if ((type.bits == 64 || !shape_.is_general) && std::ranges::none_of(premises_, is_same))
    premises_.push_back(premise);
  if (premise.kind == Premise::Kind::value)
    return math.converted(math.make(premise.value, type.bits), type, bits);
  if (premise.kind == Premise::Kind::no_pointer) {
    const Form number =
        once(std::to_string(offset) + ':' + std::to_string(type.bits), Range::of_type(type.bits, true));
    return math.converted(math.make(number, type.bits), type, bits);
  }
  const Root root{Root::Kind::argument, offset};
  const auto [entry, is_new] = pointers_.try_emplace({root, false});
  if (is_new) entry->second = atoms_.add({.range = kGlobalAddresses, .root = root});
  return math.make(Form::of_atom(entry->second), bits);
}

}  // namespace warpcheck::rewrite
