// The forms of ld and st, and how they are lowered.
#include "machine/isa/access_mode.hpp"
#include "machine/isa/load_store_handlers.hpp"
#include "ptx/analysis/access_roles.hpp"
#include "ptx/conditions_of_use.hpp"

namespace warpcheck::machine::isa {
namespace {

// The immediate is an offset in the launch's arguments.
template <class Element>
const Op* load_parameter(const Op* op, Warp& warp) {
  Element value;
  std::memcpy(&value, &warp.block().launch().config().arguments[op->immediate], sizeof value);
  return produce<Stored<Element>>(op, warp,
                                  [&](Stored<Element>* results) { std::fill_n(results, kWarpSize, value); });
}

bool lower_as_parameter(Lowering& l) {
  const ptx::Operand& address = l.operand(1);
  const auto index = l.kernel_parameter(address.parts[0]);
  if (!index || l.type() == Type::b128) return false;
  const Parameter& parameter = l.kernel().parameters()[*index];
  const std::vector<ptx::Operand> parts = l.parts(0);
  const uint32_t size = ptx::size_of(l.type());
  if (address.value < 0 || static_cast<uint64_t>(address.value) + size * parts.size() > parameter.size)
    return false;
  const Handler handler =
      by_element<true>(l.type(), []<class T>(T) { return vectorized<load_parameter<T>>(); });
  uint32_t offset = parameter.offset + address.value;
  for (const ptx::Operand& part : parts) {
    if (l.can_alias(part, l.type())) {
      l.alias(part, l.argument(offset, l.type()));
    } else {
      l.emit(handler, {l.output(part, l.type(), Fit::loose)}, {}, {Flow::bitwise}).immediate = offset;
    }
    offset += size;
  }
  return true;
}

AccessMode mode_of(Lowering& l, Action action, const Address& address, const std::vector<Value>& elements) {
  AccessMode mode = access_mode(action, l.space(), address, ptx::size_of(elements[0].type) * elements.size());
  // Asking to bypass the nearest cache is how older code polls, and it works as volatile does.
  const bool bypasses_cache = l.has(".cv") || l.has(".wt");
  mode.ordering = ordering_of(l, bypasses_cache ? Ordering::volatile_ : Ordering::weak);
  mode.scope = mode.ordering == Ordering::volatile_ ? Scope::system : scope_of(l);
  if (mode.size < 4 &&
      (mode.space == Space::generic || mode.space == Space::global || mode.space == Space::shared))
    l.kernel().abilities().moves_parts_of_words = true;
  return mode;
}

// An atomic load of a byte reads two, and a loop that swaps part of a word first reads all four.
bool may_cover_neighbours(const Lowering& l, AccessMode mode) {
  if (mode.size != 2 && mode.size != 4) return false;
  return mode.ordering >= Ordering::relaxed ||
         (mode.size == 4 && ptx::shares_address_with_swap(l.instruction(), *l.code().body, l.def_use()));
}

void lower_load(Lowering& l) {
  const bool has_condition = ptx::has_condition_of_use(l.instruction(), *l.code().body);
  l.expect_operands((l.has(".L2::cache_hint") ? 3 : 2) + (has_condition ? 1 : 0));
  const Address address = l.address(l.operand(1));
  if (lower_as_parameter(l)) return;
  const std::vector<Value> elements = elements_to_load(l, 0, l.type());
  AccessMode mode = mode_of(l, Action::read, address, elements);
  mode.is_widened = (l.instruction().used_bytes & UINT32_MAX >> (32 - mode.size)) != 0;
  mode.may_cover_neighbours = may_cover_neighbours(l, mode);
  mode.may_be_awaited =
      !l.has(".volatile") || ptx::may_be_awaited(l.instruction(), *l.code().body, l.def_use());
  mode.is_read_only = l.has(".nc");
  if (mode.is_read_only) l.kernel().abilities().has_read_only_loads = true;
  if (!has_condition) return emit_load(l, elements, address, mode);
  mode.has_condition_of_use = true;
  l.emit(load_handler(elements, mode), elements, {address.base, l.input(l.operand_count() - 1, Type::pred)},
         {Flow::own})
      .with_mode(mode)
      .immediate = address.displacement;
}

void lower_store(Lowering& l) {
  l.expect_operands(l.has(".L2::cache_hint") ? 3 : 2);
  const Address address = l.address(l.operand(0));
  const std::vector<Value> elements = elements_to_store(l, 1, l.type());
  AccessMode mode = mode_of(l, Action::write, address, elements);
  mode.stores_back = l.has(".volatile") && ptx::stores_back(l.instruction(), *l.code().body, l.def_use());
  emit_store(l, address, elements, mode);
}

// An op has room for the slots of only eight operands, so eight words are moved as four pairs.
void lower_load_of_eight(Lowering& l) {
  l.expect_operands(2 + hint_count(l));
  const Address address = l.address(l.operand(1));
  const std::vector<Value> words = elements_to_load(l, 0, l.type());
  std::vector<Value> pairs(words.size() / 2);
  std::ranges::generate(pairs, [&] { return l.temporary(Type::b64); });
  AccessMode mode = mode_of(l, Action::read, address, pairs);
  mode.is_widened = l.instruction().used_bytes != 0;
  mode.is_read_only = l.has(".nc");
  if (mode.is_read_only) l.kernel().abilities().has_read_only_loads = true;
  emit_load(l, pairs, address, mode);
  for (size_t index = 0; index < words.size(); ++index)
    emit_extract(l, words[index], pairs[index / 2], index % 2 * 32);
}

void lower_store_of_eight(Lowering& l) {
  l.expect_operands(2 + hint_count(l));
  const Address address = l.address(l.operand(0));
  const std::vector<Value> words = elements_to_store(l, 1, l.type());
  std::vector<Value> pairs;
  for (size_t index = 0; index < words.size(); index += 2)
    pairs.push_back(emit_pack(l, l.temporary(Type::b64), words[index], words[index + 1]));
  emit_store(l, address, pairs, mode_of(l, Action::write, address, pairs));
}

template <class Take>
std::vector<Value> elements_of(Lowering& l, size_t operand, Type type, Take take) {
  const std::vector<ptx::Operand> parts = l.parts(operand);
  if (parts.size() != (l.has(".v8") ? 8 : l.has(".v4") ? 4 : l.has(".v2") ? 2 : 1)) {
    Lowering::refuse("its vector has the wrong length");
  }
  std::vector<Value> elements;
  for (const ptx::Operand& part : parts) {
    if (type == Type::b128) {
      std::ranges::copy(l.halves(part), std::back_inserter(elements));
    } else {
      elements.push_back(take(part));
    }
  }
  return elements;
}

Address address_of_variable(Lowering& l, const ptx::Operand& variable) {
  return l.address({.kind = ptx::Operand::Kind::address, .parts = {variable}});
}

void add_hints(Forms& forms) {
  const auto ignore = [](Lowering& /*l*/) {};
  forms.add("prefetch [.global|.local] .L1|.L2|.L2::evict_last|.L2::evict_normal", ignore);
  forms.add("prefetchu .L1", ignore);
  forms.add("applypriority [.global] .L2::evict_normal", ignore);
  forms.add("discard [.global] .L2", ignore);
  forms.add(
      "createpolicy [.range|.fractional|.cvt] [.global] "
      ".L2|.L2::evict_last|.L2::evict_normal|.L2::evict_first|"
      ".L2::evict_unchanged [.L2::evict_first|.L2::evict_unchanged] .b64",
      [](Lowering& l) { emit_move(l, l.output(0, Type::b64), l.constant(0, Type::b64)); });
}

}  // namespace

std::vector<Value> elements_to_load(Lowering& l, size_t operand, Type type) {
  return elements_of(l, operand, type,
                     [&](const ptx::Operand& part) { return l.output(part, type, Fit::loose); });
}

std::vector<Value> elements_to_store(Lowering& l, size_t operand, Type type) {
  return elements_of(l, operand, type,
                     [&](const ptx::Operand& part) { return l.input(part, type, Fit::loose); });
}

void emit_load(Lowering& l, const std::vector<Value>& elements, const Address& address, AccessMode mode) {
  l.emit(load_handler(elements, mode), elements, {address.base}, {Flow::own}).with_mode(mode).immediate =
      address.displacement;
}

void emit_store(Lowering& l, const Address& address, const std::vector<Value>& elements, AccessMode mode) {
  std::vector<Value> inputs{address.base};
  std::ranges::copy(elements, std::back_inserter(inputs));
  l.emit(store_handler(elements, mode), {}, inputs, {Flow::own}).with_mode(mode).immediate =
      address.displacement;
}

Value emit_load_argument(Lowering& l, const ptx::Operand& variable, Type type) {
  const Address address = address_of_variable(l, variable);
  const Value value = l.temporary(type);
  emit_load(l, {value}, address, access_mode(Action::read, Space::param, address, ptx::size_of(type)));
  return value;
}

void emit_store_result(Lowering& l, const ptx::Operand& variable, Value value) {
  const Address address = address_of_variable(l, variable);
  emit_store(l, address, {value},
             access_mode(Action::write, Space::param, address, ptx::size_of(value.type)));
}

std::optional<uint64_t> read_for_lane(const Op& op, Warp& warp, int lane, uint64_t address, uint32_t size) {
  const Warp::View view(warp, warp.frame(), lane_bit(lane));
  uint64_t value = 0;
  Access access(warp, op, {.size = static_cast<uint8_t>(size)}, &value, 0);
  access.read(at_address(address));
  if (access.undefined.lanes != 0) {
    warp.block().launch().notify(&Observer::on_undefined_use, warp.place(op), Use::argument,
                                 access.undefined.origins[lane]);
  }
  return access.rejected == 0 ? std::optional(value) : std::nullopt;
}

void add_load_store_forms(Forms& forms) {
  const std::string spaces =
      " [.global|.shared|.shared::cta|.shared::cluster|.local|.const|.param|.param::entry|.param::func]";
  const std::string hints =
      " [.L1::evict_normal|.L1::evict_unchanged|.L1::evict_first|.L1::evict_last|.L1::no_allocate] "
      "[.L2::cache_hint]";
  const std::string data =
      " [.v2|.v4] .b8|.b16|.b32|.b64|.b128|.u8|.u16|.u32|.u64|.s8|.s16|.s32|.s64|.f32|.f64";
  const std::string prefetches = " [.L2::64B|.L2::128B|.L2::256B]";
  const std::string scopes = kScopes;
  forms.add("ld [.weak|.volatile]" + spaces + " [.ca|.cg|.cs|.lu|.cv] [.nc]" + hints + prefetches + data,
            lower_load);
  forms.add("ld [.mmio] .relaxed|.acquire " + scopes + spaces + hints + prefetches + data, lower_load);
  forms.add("ldu [.global]" + data, lower_load);
  forms.add("st [.weak|.volatile]" + spaces + " [.wb|.cg|.cs|.wt]" + hints + data, lower_store);
  forms.add("st [.mmio] .relaxed|.release " + scopes + spaces + hints + data, lower_store);
  // These move 256 bits, on sm_100 and later.
  const std::string wide = " [.global]" + hints + " [.L2::evict_normal|.L2::evict_first|.L2::evict_last]";
  const std::string load = "ld [.weak|.volatile|.relaxed|.acquire] [" + scopes +
                           "] [.ca|.cg|.cs|.lu|.cv] [.nc]" + wide + prefetches;
  const std::string store =
      "st [.weak|.volatile|.relaxed|.release] [" + scopes + "] [.wb|.cg|.cs|.wt]" + wide;
  forms.add(load + " .v8 .b32|.u32|.s32|.f32", lower_load_of_eight);
  forms.add(load + " .v4 .b64|.u64|.s64|.f64", lower_load);
  forms.add(store + " .v8 .b32|.u32|.s32|.f32", lower_store_of_eight);
  forms.add(store + " .v4 .b64|.u64|.s64|.f64", lower_store);
  add_hints(forms);
}

}  // namespace warpcheck::machine::isa
