// Copying and repacking registers, and turning an address of one space into one of another.
#include "machine/block.hpp"
#include "machine/isa/adapters.hpp"

namespace warpcheck::machine::isa {
namespace {

using Kind = ptx::Operand::Kind;

struct Shift {
  uint32_t bits;
};

const Op* copy_mask(const Op* op, Warp& warp) {
  warp.set_predicate(op->slots[0], warp.predicate(op->slots[1]));
  return warp.proceed(op + 1);
}

template <int High>
const Op* extract_word(const Op* op, Warp& warp) {
  const auto* from = warp.lanes<uint64_t>(op->slots[1]);
  return produce<uint32_t>(op, warp, [&](uint32_t* results) {
    for (int first = 0; first < kWarpSize; first += kEight)
      put_vector(results + first, halves_of<High>(vector_at(from + first), vector_at(from + first + 4)));
  });
}

Type bits_type(uint32_t size) {
  if (size == 0) Lowering::refuse("its vector has too many elements");
  return static_cast<Type>(static_cast<int>(Type::b8) + std::countr_zero(size));
}

Value emit_gather(Lowering& l, Value to, std::span<const ptx::Operand> parts) {
  if (parts.size() == 1) return emit_move(l, to, l.input(parts[0], to.type, Fit::loose));
  const Type half = bits_type(ptx::size_of(to.type) / 2);
  const auto gather = [&](std::span<const ptx::Operand> some) {
    return some.size() == 1 ? l.input(some[0], half, Fit::loose) : emit_gather(l, l.temporary(half), some);
  };
  return emit_pack(l, to, gather(parts.first(parts.size() / 2)), gather(parts.last(parts.size() / 2)));
}

void emit_scatter(Lowering& l, std::span<const ptx::Operand> parts, Value from) {
  const uint32_t size = ptx::size_of(from.type) / parts.size();
  for (uint32_t index = 0; index < parts.size(); ++index) {
    if (parts[index].kind != Kind::sink)
      emit_extract(l, l.output(parts[index], bits_type(size), Fit::loose), from, index * size * 8);
  }
}

std::vector<ptx::Operand> vector_at(const Lowering& l, size_t index) {
  std::vector<ptx::Operand> parts = l.parts(index);
  if (parts.size() != 1 && parts.size() != 2 && parts.size() != 4)
    Lowering::refuse("its vector must have 2 or 4 elements");
  return parts;
}

void copy_to_result(Lowering& l, Value from) {
  if (is_constant(from.slot) && l.can_alias(l.operand(0), from.type)) return l.alias(l.operand(0), from);
  emit_move(l, l.output(0, from.type), from);
}

void lower_move(Lowering& l) {
  l.expect_operands(2);
  const Type type = l.type();
  if (l.operand(1).kind == Kind::vector) {
    emit_gather(l, l.output(0, type), vector_at(l, 1));
  } else if (l.operand(0).kind == Kind::vector) {
    emit_scatter(l, vector_at(l, 0), l.input(1, type));
  } else if (l.operand(1).kind == Kind::special) {
    emit_special(l, l.output(0, type), l.operand(1));
  } else {
    copy_to_result(l, l.input(1, type));
  }
}

void lower_move_of_128_bits(Lowering& l) {
  l.expect_operands(2);
  const auto half_of = [](const std::vector<ptx::Operand>& parts, size_t half) {
    if (parts.size() == 1) Lowering::refuse("its vector must have 2 or 4 elements");
    return std::span(parts).subspan(half * parts.size() / 2, parts.size() / 2);
  };
  for (size_t half = 0; half < 2; ++half) {
    if (l.operand(1).kind == Kind::vector) {
      emit_gather(l, l.halves(l.operand(0))[half], half_of(vector_at(l, 1), half));
    } else if (l.operand(0).kind == Kind::vector) {
      emit_scatter(l, half_of(vector_at(l, 0), half), l.halves(l.operand(1))[half]);
    } else {
      emit_move(l, l.halves(l.operand(0))[half], l.halves(l.operand(1))[half]);
    }
  }
}

void lower_vector_move(Lowering& l) {
  l.expect_operands(2);
  const std::vector<ptx::Operand> targets = vector_at(l, 0);
  std::vector<Value> values;
  for (const ptx::Operand& part : vector_at(l, 1))
    values.push_back(emit_move(l, l.temporary(l.type()), l.input(part, l.type())));
  if (values.size() != targets.size()) Lowering::refuse("its vectors differ in length");
  for (size_t index = 0; index < values.size(); ++index)
    emit_move(l, l.output(targets[index], l.type()), values[index]);
}

void lower_address_conversion(Lowering& l) {
  l.expect_operands(2);
  const Value from = l.input(1, Type::u64);
  if (l.space() != Space::shared) return copy_to_result(l, from);
  const Operation convert = l.has(".to") ? dense([](uint64_t address) { return address - kSharedWindow; })
                                         : dense([](uint64_t address) { return address + kSharedWindow; });
  l.emit(convert.run, {l.output(0, Type::u64)}, {from}, {Flow::bitwise});
}

const Op* test_own_shared(const Op* op, Warp& warp) {
  const auto* addresses = warp.lanes<uint64_t>(op->slots[1]);
  const auto is_own = [&](int lane) {
    return window_of(addresses[lane]) == Space::shared &&
           warp.block().owner_of(addresses[lane]).block == &warp.block();
  };
  warp.set_predicate(op->slots[0], lanes_where(warp.active(), is_own));
  return op + 1;
}

const Op* test_space(const Op* op, Warp& warp) {
  const auto* addresses = warp.lanes<uint64_t>(op->slots[1]);
  const auto wanted = op->mode<Space>();
  warp.set_predicate(op->slots[0], lanes_where(warp.active(), [&](int lane) {
                       const Space window = window_of(addresses[lane]);
                       if (wanted != Space::constant)
                         return window == wanted || (wanted == Space::global && window == Space::param);
                       const Allocation* allocation =
                           warp.block().launch().machine().memory.find(addresses[lane]);
                       return allocation != nullptr && allocation->kind == MemoryKind::constant;
                     }));
  return op + 1;
}

}  // namespace

Value emit_move(Lowering& l, Value to, Value from) {
  const Operation copy = by_width(to.type, []<class T>(T) { return dense([](T a) { return a; }); });
  l.emit(to.type == Type::pred ? copy_mask : copy.run, {to}, {from}, {Flow::move});
  return to;
}

Value emit_extract(Lowering& l, Value to, Value from, uint32_t first_bit) {
  if (ptx::size_of(to.type) == ptx::size_of(from.type)) return emit_move(l, to, from);
  if (width_of(from.type) == Width::wide && first_bit % 32 == 0) {
    l.emit(first_bit == 0 ? vectorized<extract_word<0>>() : vectorized<extract_word<1>>(), {to}, {from},
           {Flow::move})
        .with_mode(Shift{first_bit});
    return to;
  }
  const Operation extract = by_width(from.type, []<class T>(T) {
    return dense([](T a, Shift shift) { return static_cast<uint32_t>(a >> shift.bits); });
  });
  l.emit(extract.run, {to}, {from}, {Flow::move}).with_mode(Shift{first_bit});
  return to;
}

Value emit_pack(Lowering& l, Value to, Value low, Value high) {
  const Operation pack = by_width(to.type, []<class T>(T) {
    return dense([](uint32_t a, uint32_t b, Shift half) {
      return (a & ((T{1} << half.bits) - 1)) | T{b} << half.bits;
    });
  });
  l.emit(pack.run, {to}, {low, high}, {Flow::move}).with_mode(Shift{ptx::size_of(to.type) * 4});
  return to;
}

void add_move_forms(Forms& forms) {
  const std::string scalars = ".b16|.b32|.b64|.u16|.u32|.u64|.s16|.s32|.s64|.f32|.f64";
  const std::string spaces =
      ".global|.shared|.shared::cta|.shared::cluster|.local|.const|.param|.param::entry";
  forms.add("mov .pred|" + scalars, lower_move);
  forms.add("mov .b128", lower_move_of_128_bits);
  forms.add("mov .v2|.v4 " + scalars, lower_vector_move);
  forms.add("cvta [.to] " + spaces + " .u64", lower_address_conversion);
  forms.add("isspacep " + spaces, [](Lowering& l) {
    const bool is_own = l.space() == Space::shared && !l.has(".shared::cluster");
    lower(l, {is_own ? test_own_shared : test_space, 1}, {Type::pred, Type::u64}).with_mode(l.space());
  });
}

}  // namespace warpcheck::machine::isa
