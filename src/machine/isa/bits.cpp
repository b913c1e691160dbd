#include <algorithm>
#include <utility>

#include "machine/isa/adapters.hpp"

namespace warpcheck::machine::isa {
namespace {

// Masks for Flow::steering. They mark the inputs that control where bits go.
constexpr Flow steered_by(uint8_t inputs) { return {Flow::move, inputs}; }

template <class Function>
const Op* on_masks(const Op* op, Warp& warp) {
  warp.set_predicate(op->slots[0], Function()(warp.predicate(op->slots[1]), warp.predicate(op->slots[2])));
  return warp.proceed(op + 1);
}

const Op* invert_mask(const Op* op, Warp& warp) {
  warp.set_predicate(op->slots[0], ~warp.predicate(op->slots[1]));
  return warp.proceed(op + 1);
}

template <class Function>
void add_logic(Forms& forms, const std::string& opcode, Flow::Rule rule) {
  forms.add(opcode + " .pred|.b16|.b32|.b64", [rule](Lowering& l) {
    const Operation on_words =
        by_width(l.type(), []<class T>(T) { return dense([](T a, T b) -> T { return Function()(a, b); }); });
    lower(l, l.type() == Type::pred ? Operation{on_masks<Function>, 2} : on_words, Flow{rule});
  });
}

template <class T>
T shift_left(T a, uint32_t count) {
  return count < kBitsIn<T> ? static_cast<T>(a << count % kBitsIn<T>) : 0;
}

template <class T>
T shift_right(T a, uint32_t count) {
  if constexpr (std::is_signed_v<T>) return a >> std::min(count, kBitsIn<T> - 1);
  return count < kBitsIn<T> ? a >> count % kBitsIn<T> : 0;
}

template <class T>
T low_mask(uint32_t count) {
  return ~shift_left(~T{0}, count);
}

template <class T>
T reversed(T a) {
#pragma GCC unroll 6
  for (uint32_t step = kBitsIn<T> / 2; step != 0; step /= 2) {
    const T mask = ~T{0} / ((T{1} << step) + 1);
    a = (a >> step & mask) | (a & mask) << step;
  }
  return a;
}

// The 32-bit forms of bfe and bfi take only the low byte of a position or length.
template <class T>
uint32_t field_operand(uint32_t value) {
  return sizeof(T) == 4 ? value & 0xFF : value;
}

template <class T>
T extract_field(T a, uint32_t position, uint32_t length) {
  using Bits = std::make_unsigned_t<T>;
  length = field_operand<T>(length);
  const Bits mask = low_mask<Bits>(length);
  const Bits field = shift_right(a, field_operand<T>(position)) & mask;
  const bool is_negative = std::is_signed_v<T> && (field & (mask ^ mask >> 1)) != 0;
  return static_cast<T>(is_negative ? field | ~mask : field);
}

struct Flag {
  bool is_set;
};

struct Table {
  uint32_t entries;
};

void add_shifts(Forms& forms) {
  forms.add("shl .b16|.b32|.b64", [](Lowering& l) {
    const Operation shift = by_width(
        l.type(), []<class T>(T) { return dense([](T a, uint32_t b) { return shift_left(a, b); }); });
    lower(l, shift, {l.type(), l.type(), Type::u32}, steered_by(0b10));
  });
  forms.add("shr .b16|.b32|.b64|.u16|.u32|.u64|.s16|.s32|.s64", [](Lowering& l) {
    const Operation shift = by_integer(l.type(), []<class T>(T) {
      return dense([](T a, uint32_t b) { return shift_right<Stored<T>>(a, b); });
    });
    lower(l, shift, {l.type(), l.type(), Type::u32}, steered_by(0b10));
  });
  forms.add("shf .l|.r .clamp|.wrap .b32", [](Lowering& l) {
    static constexpr auto kCount = [](uint32_t count, Flag clamps) {
      return clamps.is_set ? std::min(count, 32U) : count % 32;
    };
    const Operation left = dense([](uint32_t low, uint32_t high, uint32_t count, Flag clamps) {
      return shift_left(high, kCount(count, clamps)) | shift_right(low, 32 - kCount(count, clamps));
    });
    const Operation right = dense([](uint32_t low, uint32_t high, uint32_t count, Flag clamps) {
      return shift_right(low, kCount(count, clamps)) | shift_left(high, 32 - kCount(count, clamps));
    });
    lower(l, l.has(".l") ? left : right, steered_by(0b100)).with_mode(Flag{l.has(".clamp")});
  });
}

void add_fields(Forms& forms) {
  forms.add("bfe .u32|.s32|.u64|.s64", [](Lowering& l) {
    const Operation extract = by_word(l.type(), []<class T>(T) {
      return dense(
          [](T a, uint32_t position, uint32_t length) { return extract_field(a, position, length); });
    });
    lower(l, extract, {l.type(), l.type(), Type::u32}, steered_by(0b110));
  });
  forms.add("bfi .b32|.b64", [](Lowering& l) {
    const Operation insert = by_width(l.type(), []<class T>(T) {
      return dense([](T field, T base, uint32_t position, uint32_t length) {
        const T mask = shift_left(low_mask<T>(field_operand<T>(length)), field_operand<T>(position));
        return (base & ~mask) | (shift_left(field, field_operand<T>(position)) & mask);
      });
    });
    lower(l, insert, {l.type(), l.type(), l.type(), Type::u32}, steered_by(0b1100));
  });
  forms.add("bmsk .clamp|.wrap .b32", [](Lowering& l) {
    const Operation mask = sparse([](uint32_t position, uint32_t length, Flag wraps) {
      return wraps.is_set ? low_mask<uint32_t>(length % 32) << position % 32
                          : shift_left(low_mask<uint32_t>(length), position);
    });
    lower(l, mask).with_mode(Flag{l.has(".wrap")});
  });
  forms.add("szext .clamp|.wrap .u32|.s32", [](Lowering& l) {
    const Operation extend = by_word(l.type(), []<class T>(T) {
      return sparse([](T a, uint32_t length, Flag wraps) {
        return extract_field(a, 0, wraps.is_set ? length % 32 : std::min(length, 32U));
      });
    });
    lower(l, extend, steered_by(0b10)).with_mode(Flag{l.has(".wrap")});
  });
}

struct Permutation {
  uint8_t mode;
};

uint32_t permuted(uint32_t a, uint32_t b, uint32_t control) {
  const auto byte_for = [&](uint32_t place) {
    const uint32_t choice = control >> place * 4;
    const uint32_t byte = ((choice & 4) != 0 ? b : a) >> (choice % 4 * 8) & 0xFF;
    return ((choice & 8) != 0 ? (0 - (byte >> 7)) & 0xFF : byte) << place * 8;
  };
  return byte_for(0) | byte_for(1) | byte_for(2) | byte_for(3);
}

void lower_permute(Lowering& l) {
  static constexpr std::array<std::array<uint16_t, 4>, 6> kSelectors{{{0x3210, 0x4321, 0x5432, 0x6543},
                                                                      {0x5670, 0x6701, 0x7012, 0x0123},
                                                                      {0x0000, 0x1111, 0x2222, 0x3333},
                                                                      {0x3210, 0x3211, 0x3222, 0x3333},
                                                                      {0x0000, 0x1110, 0x2210, 0x3210},
                                                                      {0x1010, 0x3232, 0x1010, 0x3232}}};
  const auto mode = static_cast<uint8_t>(l.choice({".f4e", ".b4e", ".rc8", ".ecl", ".ecr", ".rc16"}));
  const Operation permute =
      mode == kSelectors.size()
          ? dense([](uint32_t a, uint32_t b, uint32_t control) { return permuted(a, b, control); })
          : sparse([](uint32_t a, uint32_t b, uint32_t control, Permutation how) {
              return permuted(a, b, kSelectors[how.mode][control % 4]);
            });
  lower(l, permute, steered_by(0b100)).with_mode(Permutation{mode});
}

void lower_table_lookup(Lowering& l) {
  const bool has_test = l.has(".and") || l.has(".or");
  l.expect_operands(has_test ? 6 : 5);
  const std::vector<ptx::Operand> results = l.parts(0);
  const Value result = l.output(results[0], Type::b32);
  if (l.operand(4).kind != ptx::Operand::Kind::integer) Lowering::refuse("its table must be a constant");
  const Operation look_up = dense([](uint32_t a, uint32_t b, uint32_t c, Table table) {
    const auto entry = [&](int index) { return 0 - (table.entries >> index & 1); };
    const auto pick = [](uint32_t by, uint32_t one, uint32_t zero) { return (by & one) | (~by & zero); };
    return pick(a, pick(b, pick(c, entry(7), entry(6)), pick(c, entry(5), entry(4))),
                pick(b, pick(c, entry(3), entry(2)), pick(c, entry(1), entry(0))));
  });
  l.emit(look_up.run, {result}, {l.input(1, Type::b32), l.input(2, Type::b32), l.input(3, Type::b32)},
         {Flow::bitwise})
      .with_mode(Table{static_cast<uint32_t>(l.operand(4).value)});
  if (!has_test) return;
  const Value is_nonzero = l.temporary(Type::pred);
  l.emit(sparse([](uint32_t a) { return a != 0; }).run, {is_nonzero}, {result});
  emit_logic(l, l.output(results.back(), Type::pred), is_nonzero, l.input(5, Type::pred));
}

void add_searches(Forms& forms) {
  forms.add("popc .b32|.b64", [](Lowering& l) {
    lower(l, by_width(l.type(), []<class T>(T) { return dense([](T a) { return std::popcount(a); }); }),
          {Type::u32, l.type()});
  });
  forms.add("clz .b32|.b64", [](Lowering& l) {
    lower(l, by_width(l.type(), []<class T>(T) { return dense([](T a) { return std::countl_zero(a); }); }),
          {Type::u32, l.type()});
  });
  forms.add("bfind [.shiftamt] .u32|.s32|.u64|.s64", [](Lowering& l) {
    const Operation find = by_word(l.type(), []<class T>(T) {
      return dense([](T a, Flag gives_shift) -> uint32_t {
        const std::make_unsigned_t<T> bits = std::cmp_less(a, 0) ? ~a : a;
        if (bits == 0) return UINT32_MAX;
        return gives_shift.is_set ? std::countl_zero(bits) : std::bit_width(bits) - 1;
      });
    });
    lower(l, find, {Type::u32, l.type()}).with_mode(Flag{l.has(".shiftamt")});
  });
  forms.add("fns .b32", [](Lowering& l) {
    lower(l, sparse([](uint32_t mask, uint32_t base, int32_t offset) {
            if (offset == 0) return base < 32 && has_lane(mask, static_cast<int>(base)) ? base : UINT32_MAX;
            const int32_t step = offset > 0 ? 1 : -1;
            for (uint32_t position = base; position < 32; position += step) {
              if (has_lane(mask, static_cast<int>(position)) && (offset -= step) == 0) return position;
            }
            return UINT32_MAX;
          }));
  });
}

}  // namespace

Value emit_not(Lowering& l, Value predicate) {
  const Value inverse = l.temporary(Type::pred);
  l.emit(invert_mask, {inverse}, {predicate}, {Flow::bitwise});
  return inverse;
}

Value emit_logic(Lowering& l, Value to, Value first, Value second) {
  if (l.has(".and")) l.emit(on_masks<std::bit_and<>>, {to}, {first, second}, {Flow::bit_and});
  if (l.has(".or")) l.emit(on_masks<std::bit_or<>>, {to}, {first, second}, {Flow::bit_or});
  if (l.has(".xor")) l.emit(on_masks<std::bit_xor<>>, {to}, {first, second}, {Flow::bitwise});
  return to;
}

void add_bit_forms(Forms& forms) {
  add_logic<std::bit_and<>>(forms, "and", Flow::bit_and);
  add_logic<std::bit_or<>>(forms, "or", Flow::bit_or);
  add_logic<std::bit_xor<>>(forms, "xor", Flow::bitwise);
  forms.add("not .pred|.b16|.b32|.b64", [](Lowering& l) {
    const Operation on_words = by_width(l.type(), []<class T>(T) { return dense([](T a) { return ~a; }); });
    lower(l, l.type() == Type::pred ? Operation{invert_mask, 1} : on_words, Flow{Flow::bitwise});
  });
  forms.add("cnot .b16|.b32|.b64", [](Lowering& l) {
    lower(l,
          by_integer(l.type(), []<class T>(T) { return sparse([](T a) -> T { return a == 0 ? 1 : 0; }); }));
  });
  forms.add("brev .b32|.b64", [](Lowering& l) {
    lower(l, by_width(l.type(), []<class T>(T) { return dense([](T a) { return reversed(a); }); }),
          steered_by(0));
  });
  forms.add("prmt .b32 [.f4e|.b4e|.rc8|.ecl|.ecr|.rc16]", lower_permute);
  forms.add("lop3 [.or|.and] .b32", lower_table_lookup);
  add_shifts(forms);
  add_fields(forms);
  add_searches(forms);
}

}  // namespace warpcheck::machine::isa
