#include <algorithm>
#include <limits>

#include "machine/block.hpp"
#include "machine/isa/adapters.hpp"

namespace warpcheck::machine::isa {
namespace {

constexpr Flow kCarry{Flow::carry};

template <class T>
using Doubled = std::conditional_t<
    sizeof(T) == 8, std::conditional_t<std::is_signed_v<T>, Int128, Uint128>,
    std::conditional_t<sizeof(T) == 4, std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>,
                       Stored<T>>>;

template <class T>
using Unsigned = std::make_unsigned_t<T>;

Type doubled(Type type) { return static_cast<Type>(static_cast<int>(type) + 1); }

template <class T>
Unsigned<T> high_product(T a, T b) {
  return static_cast<Unsigned<T>>(Doubled<T>{a} * b >> kBitsIn<T>);
}

int32_t saturated(int64_t value) {
  return static_cast<int32_t>(std::clamp<int64_t>(value, INT32_MIN, INT32_MAX));
}

Operation addition(Type type) {
  return by_width(type, []<class T>(T) { return dense([](T a, T b) { return a + b; }); });
}

Operation low_multiplication(Type type) {
  return by_width(type, []<class T>(T) { return dense([](T a, T b) { return a * b; }); });
}

Operation high_multiplication(Type type) {
  return by_integer(type, []<class T>(T) {
    constexpr auto kHigh = [](T a, T b) { return high_product(a, b); };
    if constexpr (sizeof(T) == 4) return dense(kHigh);
    return sparse(kHigh);
  });
}

Operation wide_multiplication(Type type) {
  if (type == Type::s16) return dense([](int16_t a, int16_t b) { return int32_t{a} * b; });
  if (type == Type::u16) return dense([](uint16_t a, uint16_t b) { return uint32_t{a} * b; });
  if (type == Type::s32) return dense([](int32_t a, int32_t b) { return int64_t{a} * b; });
  return dense([](uint32_t a, uint32_t b) { return uint64_t{a} * b; });
}

Operation saturating_addition() {
  return sparse([](int32_t a, int32_t b) { return saturated(int64_t{a} + b); });
}

struct Product24 {
  bool is_signed;
  bool is_high;
};

Operation multiplication_of_24_bits() {
  return dense([](uint32_t a, uint32_t b, Product24 mode) {
    const auto low_bits = [&](uint32_t x) -> int64_t {
      return mode.is_signed ? static_cast<int32_t>(x << 8) >> 8 : int64_t{x & 0xFFFFFF};
    };
    return static_cast<uint32_t>(low_bits(a) * low_bits(b) >> (mode.is_high ? 16 : 0));
  });
}

Value emit_product(Lowering& l, Operation operation, Type type) {
  const Value product = l.temporary(type);
  l.emit(operation.run, {product}, {l.input(1, l.type()), l.input(2, l.type())},
         l.has(".hi") ? Flow{} : kCarry)
      .with_mode(Product24{ptx::is_signed(type), l.has(".hi")});
  return product;
}

void lower_multiply_add(Lowering& l, Operation multiplication, Type type) {
  l.expect_operands(4);
  const Value product = emit_product(l, multiplication, type);
  const Operation sum = l.has(".sat") ? saturating_addition() : addition(type);
  l.emit(sum.run, {l.output(0, type)}, {product, l.input(3, type)}, l.has(".sat") ? Flow{} : kCarry);
}

// One step of a multi-word addition or subtraction, which takes or gives a carry.
void emit_link(Lowering& l, Value first, Value second) {
  const std::string_view opcode = opcode_of(l.instruction());
  const bool subtracts = opcode.starts_with("sub");
  const std::vector<Value> inputs{first, second,
                                  opcode.ends_with('c') ? l.carry_flag() : l.constant(0, Type::pred)};
  const auto [result, carry] = by_width(l.type(), [&]<class T>(T) {
    if (subtracts) {
      return std::pair(dense([](T a, T b, bool borrow) { return a - b - borrow; }),
                       dense([](T a, T b, bool borrow) -> bool { return (a < b) | (borrow & (a == b)); }));
    }
    return std::pair(dense([](T a, T b, bool carried) { return a + b + carried; }),
                     dense([](T a, T b, bool carried) -> bool { return (a > ~b) | (carried & (a == ~b)); }));
  });
  const Value carry_out = l.temporary(Type::pred);
  if (l.has(".cc")) l.emit(carry.run, {carry_out}, inputs);
  l.emit(result.run, {l.output(0, l.type())}, inputs, kCarry);
  if (l.has(".cc")) emit_move(l, l.carry_flag(), carry_out);
}

void add_chains(Forms& forms) {
  const std::string words = " .u32|.s32|.u64|.s64";
  for (const char* head : {"add .cc", "addc [.cc]", "sub .cc", "subc [.cc]"}) {
    forms.add(head + words, [](Lowering& l) {
      l.expect_operands(3);
      emit_link(l, l.input(1, l.type()), l.input(2, l.type()));
    });
  }
  for (const char* head : {"mad .hi|.lo .cc", "madc .hi|.lo [.cc]"}) {
    forms.add(head + words, [](Lowering& l) {
      l.expect_operands(4);
      const Operation multiplication =
          l.has(".hi") ? high_multiplication(l.type()) : low_multiplication(l.type());
      emit_link(l, emit_product(l, multiplication, l.type()), l.input(3, l.type()));
    });
  }
}

void add_products(Forms& forms, const std::string& integers) {
  forms.add("mul .lo" + integers, [](Lowering& l) { lower(l, low_multiplication(l.type()), kCarry); });
  forms.add("mul .hi" + integers, [](Lowering& l) { lower(l, high_multiplication(l.type())); });
  forms.add("mul .wide .u16|.s16|.u32|.s32", [](Lowering& l) {
    lower(l, wide_multiplication(l.type()), {doubled(l.type()), l.type()}, kCarry);
  });
  forms.add("mad .lo" + integers, [](Lowering& l) {
    lower(l, by_width(l.type(), []<class T>(T) { return dense([](T a, T b, T c) { return a * b + c; }); }),
          kCarry);
  });
  for (const std::string& pattern : {"mad .hi" + integers, std::string("mad .hi .sat .s32")}) {
    forms.add(pattern, [](Lowering& l) { lower_multiply_add(l, high_multiplication(l.type()), l.type()); });
  }
  forms.add("mad .wide .u16|.s16|.u32|.s32",
            [](Lowering& l) { lower_multiply_add(l, wide_multiplication(l.type()), doubled(l.type())); });
  forms.add("mul24 .hi|.lo .u32|.s32", [](Lowering& l) {
    lower(l, multiplication_of_24_bits()).with_mode(Product24{ptx::is_signed(l.type()), l.has(".hi")});
  });
  for (const char* pattern : {"mad24 .hi|.lo .u32|.s32", "mad24 .hi .sat .s32"}) {
    forms.add(pattern, [](Lowering& l) { lower_multiply_add(l, multiplication_of_24_bits(), l.type()); });
  }
}

struct DotProduct {
  bool is_a_signed;
  bool is_b_signed;
  uint8_t first_byte;
};

template <uint32_t Terms>
void lower_dot_product(Lowering& l) {
  const Operation dot = dense([](uint32_t a, uint32_t b, uint32_t sum, DotProduct mode) {
    const auto field = [](uint32_t word, uint32_t index, uint32_t bits, bool is_signed) -> uint32_t {
      word <<= 32 - bits * (index + 1);
      return is_signed ? static_cast<int32_t>(word) >> (32 - bits) : word >> (32 - bits);
    };
    for (uint32_t term = 0; term < Terms; ++term) {
      sum += field(a, term, 32 / Terms, mode.is_a_signed) *
             field(b, mode.first_byte + term, 8, mode.is_b_signed);
    }
    return sum;
  });
  lower(l, dot).with_mode(DotProduct{ptx::is_signed(l.type(0)), ptx::is_signed(l.type(1)),
                                     static_cast<uint8_t>(l.has(".hi") ? 2 : 0)});
}

struct Extremum {
  bool is_max;
  bool is_signed;
  bool is_packed;
  bool has_relu;
};

void lower_extremum(Lowering& l) {
  const bool is_max = opcode_of(l.instruction()) == "max";
  if (l.type() != Type::u16x2 && l.type() != Type::s16x2 && !l.has(".relu")) {
    lower(l, by_integer(l.type(), [&]<class T>(T) {
            return is_max ? dense([](T a, T b) { return a < b ? b : a; })
                          : dense([](T a, T b) { return a < b ? a : b; });
          }));
    return;
  }
  const Operation general = sparse([](int32_t a, int32_t b, Extremum mode) -> uint32_t {
    const auto pick = [&](int32_t x, int32_t y) {
      return std::max(mode.is_max == (x < y) ? y : x, mode.has_relu ? 0 : INT32_MIN);
    };
    const auto low = [&](int32_t x) { return mode.is_signed ? static_cast<int16_t>(x) : x & 0xFFFF; };
    if (!mode.is_packed) return pick(a, b);
    return (pick(low(a), low(b)) & 0xFFFF) | pick(low(a >> 16), low(b >> 16)) << 16;
  });
  lower(l, general)
      .with_mode(Extremum{is_max, l.type() != Type::u16x2, l.type() != Type::s32, l.has(".relu")});
}

// Division by zero gives all ones, as the hardware's sequences do.
template <class T>
T divide(T a, T b, bool wants_remainder) {
  if (b == 0) return static_cast<T>(-1);
  if (std::is_signed_v<T> && b == static_cast<T>(-1))
    return wants_remainder ? 0 : static_cast<T>(Unsigned<T>{0} - a);
  return wants_remainder ? a % b : a / b;
}

// A result that is undefined already keeps its origin, since the zero may be an accident of undefined data.
void undefine_quotients(const Op& op, Warp& warp, Lanes lanes) {
  RegisterShadow& shadow = warp.frame().shadow;
  if (const UndefinedBits* earlier = shadow.find(op.slots[0], lanes)) lanes &= ~earlier->lanes;
  if (lanes == 0) return;
  Origin origin = 0;
  for (Observer* observer : warp.block().launch().machine().observers)
    origin |= observer->on_zero_divisor({warp, warp.frame(), op, lanes});
  if (origin == 0) return;
  for (const int lane : EachLane(lanes)) shadow.undefine(op.slots[0], lane, UINT64_MAX, origin);
  warp.interrupt();
}

// Compilers move divisions ahead of the tests that guard them, so a zero divisor only spoils the result.
template <class T, bool WantsRemainder>
const Op* divide_lanes(const Op* op, Warp& warp) {
  const auto* dividends = warp.lanes<Stored<T>>(op->slots[1]);
  const auto* divisors = warp.lanes<Stored<T>>(op->slots[2]);
  auto* results = warp.lanes<Stored<T>>(op->slots[0]);
  Lanes by_zero = 0;
  for (const int lane : EachLane(warp.active())) {
    const auto divisor = static_cast<T>(divisors[lane]);
    if (divisor == 0) [[unlikely]]
      by_zero |= lane_bit(lane);
    results[lane] = divide(static_cast<T>(dividends[lane]), divisor, WantsRemainder);
  }
  if (by_zero != 0) undefine_quotients(*op, warp, by_zero);
  return op + 1;
}

// The quick way for words. A quotient in double precision is near enough to have the right whole part.
template <class T, bool WantsRemainder>
const Op* divide_words(const Op* op, Warp& warp) {
  const T* dividends = warp.lanes<T>(op->slots[1]);
  const T* divisors = warp.lanes<T>(op->slots[2]);
  // Only what fits a signed word converts quickly, and only a divisor of -1 can overflow.
  Lanes unfit = 0;
  for (int lane = 0; lane < kWarpSize; ++lane) {
    const bool fits = (static_cast<int32_t>(divisors[lane]) > 0) &
                      (std::is_signed_v<T> || static_cast<int32_t>(dividends[lane]) >= 0);
    unfit |= fits ? 0 : kLaneBits<Lanes>[lane];
  }
  if ((unfit & warp.active()) != 0) return divide_lanes<T, WantsRemainder>(op, warp);
  return produce<uint32_t>(op, warp, [&](uint32_t* results) {
#pragma GCC ivdep
    for (int lane = 0; lane < kWarpSize; ++lane) {
      const auto dividend = static_cast<int32_t>(dividends[lane]);
      const int32_t divisor = std::max(static_cast<int32_t>(divisors[lane]), 1);
      const auto quotient = static_cast<int32_t>(static_cast<double>(dividend) / divisor);
      results[lane] = WantsRemainder ? dividend - quotient * divisor : quotient;
    }
  });
}

template <bool WantsRemainder>
void lower_division(Lowering& l) {
  lower(l, by_integer(l.type(), []<class T>(T) {
          if constexpr (sizeof(T) == 4) {
            if (has_wide_vectors()) return Operation{vectorized<divide_words<T, WantsRemainder>>(), 2};
          }
          return Operation{divide_lanes<T, WantsRemainder>, 2};
        }));
}

}  // namespace

Value emit_add(Lowering& l, Value base, int64_t displacement) {
  if (displacement == 0) return base;
  const Value sum = l.temporary(base.type);
  l.emit(addition(base.type).run, {sum}, {base, l.constant(displacement, base.type)}, kCarry);
  return sum;
}

void add_integer_forms(Forms& forms) {
  const std::string integers = " .u16|.s16|.u32|.s32|.u64|.s64";
  forms.add("add" + integers, [](Lowering& l) { lower(l, addition(l.type()), kCarry); });
  forms.add("add .sat .s32", [](Lowering& l) { lower(l, saturating_addition()); });
  forms.add("add .u16x2|.s16x2", [](Lowering& l) {
    lower(l,
          sparse([](uint32_t a, uint32_t b) { return ((a + b) & 0xFFFF) | ((a >> 16) + (b >> 16)) << 16; }),
          kCarry);
  });
  forms.add("sub" + integers, [](Lowering& l) {
    lower(l, by_width(l.type(), []<class T>(T) { return dense([](T a, T b) { return a - b; }); }), kCarry);
  });
  forms.add("sub .sat .s32", [](Lowering& l) {
    lower(l, sparse([](int32_t a, int32_t b) { return saturated(int64_t{a} - b); }));
  });
  forms.add("neg .s16|.s32|.s64", [](Lowering& l) {
    lower(l, by_width(l.type(), []<class T>(T) { return dense([](T a) { return T{0} - a; }); }), kCarry);
  });
  forms.add("abs .s16|.s32|.s64", [](Lowering& l) {
    lower(l, by_integer(l.type(), []<class T>(T) {
            return dense([](T a) -> T { return a > 0 ? a : Unsigned<T>{0} - a; });
          }));
  });
  forms.add("sad" + integers, [](Lowering& l) {
    lower(
        l, by_integer(l.type(), []<class T>(T) {
          return sparse([](T a, T b, Unsigned<T> c) -> Unsigned<T> { return a < b ? c + b - a : c + a - b; });
        }));
  });
  forms.add("div" + integers, lower_division<false>);
  forms.add("rem" + integers, lower_division<true>);
  for (const std::string opcode : {"min", "max"}) {
    forms.add(opcode + integers + "|.u16x2|.s16x2", lower_extremum);
    forms.add(opcode + " .relu .s32|.s16x2", lower_extremum);
  }
  forms.add("dp4a .u32|.s32 .u32|.s32", lower_dot_product<4>);
  forms.add("dp2a .lo|.hi .u32|.s32 .u32|.s32", lower_dot_product<2>);
  add_products(forms, integers);
  add_chains(forms);
}

}  // namespace warpcheck::machine::isa
