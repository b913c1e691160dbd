// The video instructions: arithmetic on selected bytes and halves of words.
#include "machine/isa/adapters.hpp"

namespace warpcheck::machine::isa {
namespace {

enum class Operator : uint8_t { add, sub, absdiff, min, max, avrg, shl, shr, set };
enum class Second : uint8_t { add, min, max, none };

// Some bytes of a word.
struct Field {
  uint8_t first : 2 = 0;
  uint8_t size : 3 = 4;
  uint8_t is_signed : 1 = 0;
  uint8_t is_negated : 1 = 0;

  int64_t of(uint32_t word) const {
    const uint32_t above = 32 - 8 * size;
    const uint32_t top = word >> 8 * first << above;
    return is_signed ? int64_t{static_cast<int32_t>(top) >> above} : int64_t{top >> above};
  }
  int64_t clamped(int64_t value) const {
    const int64_t end = int64_t{1} << (8 * size - is_signed);
    return std::clamp(value, is_signed ? -end : 0, end - 1);
  }
  uint32_t merged(uint32_t word, int64_t value) const {
    const uint32_t mask = UINT32_MAX >> (32 - 8 * size) << 8 * first;
    return (word & ~mask) | (static_cast<uint32_t>(value) << 8 * first & mask);
  }
};

struct Arithmetic {
  Operator kind;
  Second second;
  bool saturates : 1;
  bool wraps : 1;
  uint8_t outcomes : 3;  // For a comparison: a bit each for less, equal and greater.

  int64_t operator()(int64_t a, int64_t b) const {
    switch (kind) {
      case Operator::add:
        return a + b;
      case Operator::sub:
        return a - b;
      case Operator::absdiff:
        return std::abs(a - b);
      case Operator::min:
        return std::min(a, b);
      case Operator::max:
        return std::max(a, b);
      case Operator::avrg:
        return (a + b + (a + b >= 0 ? 1 : 0)) >> 1;
      case Operator::shl:
        return a << (wraps ? b % 32 : std::min<int64_t>(b, 32));
      case Operator::shr:
        return a >> (wraps ? b % 32 : std::min<int64_t>(b, 32));
      default:
        return outcomes >> (a < b ? 0 : a == b ? 1 : 2) & 1;
    }
  }
};

struct Scalar {
  Arithmetic arithmetic;
  Field d, a, b;
};

// ptxas builds these from other instructions, and departs from the ISA's text where a result overflows 32
// bits, and in taking the upper half for .h1. This follows ptxas, except for .sat into part of a word.
uint32_t on_scalars(uint32_t a, uint32_t b, uint32_t c, Scalar mode) {
  const Arithmetic& how = mode.arithmetic;
  const bool is_sum = how.kind == Operator::add || how.kind == Operator::sub;
  const bool has_no_ceiling =
      (is_sum || how.kind == Operator::absdiff) && !mode.d.is_signed && mode.d.size == 4;
  int64_t result = how(mode.a.of(a), mode.b.of(b));
  if (how.saturates && how.kind == Operator::shl) result = result << 30 >> 30;
  if (how.saturates) result = has_no_ceiling ? std::max<int64_t>(result, 0) : mode.d.clamped(result);
  const bool is_shift = how.kind == Operator::shl || how.kind == Operator::shr;
  if (is_sum || (is_shift && how.saturates)) result = static_cast<int32_t>(result);
  if (how.second == Second::add) return result + c;
  if (how.second == Second::none)
    return mode.d.merged(c, mode.d.size == 2 && !how.saturates ? result >> 8 * mode.d.first : result);
  const bool is_less =
      mode.d.is_signed ? result < static_cast<int32_t>(c) : static_cast<uint64_t>(result) < c;
  return is_less == (how.second == Second::min) ? result : c;
}

struct Packed {
  Arithmetic arithmetic;
  bool is_halves : 1;
  uint8_t signs : 3;  // A bit each for d, a and b.
  uint8_t mask : 4;
  std::array<uint16_t, 2> selectors;  // Four bits a part.
};

uint32_t on_parts(uint32_t a, uint32_t b, uint32_t c, Packed mode) {
  const uint8_t size = mode.is_halves ? 2 : 1;
  const uint32_t parts = 4 / size;
  const auto field = [&](uint32_t part, int operand) {
    return Field{static_cast<uint8_t>(part % parts * size), size,
                 static_cast<uint8_t>(mode.signs >> operand & 1)};
  };
  for (const int part : EachLane(mode.mask)) {
    const auto input = [&](int index) {
      const uint32_t selected = mode.selectors[index] >> 4 * part & 15;
      return field(selected, index + 1).of(selected < parts ? a : b);
    };
    int64_t result = mode.arithmetic(input(0), input(1));
    if (mode.arithmetic.saturates) result = field(part, 0).clamped(result);
    c = mode.arithmetic.second == Second::add ? c + result : field(part, 0).merged(c, result);
  }
  return c;
}

struct MultiplyAdd {
  Field a, b, c;
  bool adds_one;
  bool saturates;
  uint8_t shift;
};

uint32_t multiply_and_add(uint32_t a, uint32_t b, uint32_t c, MultiplyAdd mode) {
  const bool is_negated = mode.a.is_negated != mode.b.is_negated;
  const bool is_signed = mode.a.is_signed || mode.b.is_signed || is_negated || mode.c.is_negated;
  // ptxas takes every whole word as signed.
  const int64_t product = int64_t{static_cast<int32_t>(mode.a.of(a))} * static_cast<int32_t>(mode.b.of(b));
  const int64_t addend = static_cast<int32_t>(c);
  const int64_t sum =
      (is_negated ? -product : product) + (mode.c.is_negated ? -addend : addend) + mode.adds_one;
  const int64_t result =
      is_signed ? sum >> mode.shift : static_cast<int64_t>(static_cast<uint64_t>(sum) >> mode.shift);
  return mode.saturates ? Field{.is_signed = is_signed}.clamped(result) : result;
}

// What follows the letter of an operand's selector, read as hexadecimal.
std::optional<uint16_t> digits_of(const Lowering& l, size_t operand) {
  const std::string_view selector = l.operand(operand).selector;
  if (selector.empty()) return std::nullopt;
  if (selector.size() < 3 || selector.find_first_not_of("01234567", 2) != std::string_view::npos)
    Lowering::refuse("the selector " + std::string(selector) + " is not supported");
  uint16_t digits = 0;
  for (const char digit : selector.substr(2)) digits = digits * 16 + (digit - '0');
  return digits;
}

// A comparison names no type for its result, which takes that of its first input.
bool is_signed(const Lowering& l, size_t operand) {
  if (!opcode_of(l.instruction()).starts_with("vset")) return l.type(operand) == Type::s32;
  return l.type(operand == 2 ? 1 : 0) == Type::s32;
}

Field field_of(const Lowering& l, size_t operand) {
  const std::optional<uint16_t> index = digits_of(l, operand);
  const uint8_t size = !index ? 4 : l.operand(operand).selector[1] == 'h' ? 2 : 1;
  return {static_cast<uint8_t>(index.value_or(0) * size), size, is_signed(l, operand),
          l.operand(operand).negated};
}

Arithmetic arithmetic_of(const Lowering& l, Operator kind) {
  static constexpr std::array<uint8_t, 6> kOutcomes{0b010, 0b101, 0b001, 0b011, 0b100, 0b110};
  return {kind, static_cast<Second>(l.choice({".add", ".min", ".max"})), l.has(".sat"), l.has(".wrap"),
          kOutcomes.at(l.choice({".eq", ".ne", ".lt", ".le", ".gt"}))};
}

template <class Mode, uint32_t (*Function)(uint32_t, uint32_t, uint32_t, Mode)>
void emit_video(Lowering& l, Mode mode) {
  std::vector<Value> inputs(3, l.constant(0, Type::b32));
  if (l.operand_count() != 3) l.expect_operands(4);
  for (size_t index = 1; index < l.operand_count(); ++index) {
    ptx::Operand whole = l.operand(index);
    whole.selector = {};
    whole.negated = false;
    inputs[index - 1] = l.input(whole, Type::b32);
  }
  // CUDA's SIMD intrinsics pass a third operand, although no part of it reaches the result.
  if constexpr (std::is_same_v<Mode, Packed>) {
    if (mode.arithmetic.second != Second::add && mode.mask == (mode.is_halves ? 0b11 : 0b1111))
      inputs[2] = l.constant(0, Type::b32);
  }
  const Operation operation =
      sparse([](uint32_t a, uint32_t b, uint32_t c, Mode how) { return Function(a, b, c, how); });
  l.emit(operation.run, {l.output(0, Type::b32)}, inputs).with_mode(mode);
}

void lower_packed(Lowering& l, Operator kind, uint8_t size) {
  const bool is_halves = size == 2;
  Packed mode{arithmetic_of(l, kind), is_halves};
  for (size_t operand = 0; operand < 3; ++operand) mode.signs |= (is_signed(l, operand) ? 1 : 0) << operand;
  const std::string_view mask = l.operand(0).selector;
  for (int part = 0; part < 4 / size; ++part)
    mode.mask |= (mask.empty() || mask.find(static_cast<char>('0' + part)) != std::string_view::npos ? 1 : 0)
                 << part;
  mode.selectors = {digits_of(l, 1).value_or(is_halves ? 0x10 : 0x3210),
                    digits_of(l, 2).value_or(is_halves ? 0x32 : 0x7654)};
  emit_video<Packed, on_parts>(l, mode);
}

}  // namespace

void add_video_forms(Forms& forms) {
  const std::string type = " .u32|.s32";
  const std::string types = type + type + type;
  const std::string test = type + type + " .eq|.ne|.lt|.le|.gt|.ge";
  const auto add_scalar = [&](const std::string& head, Operator kind) {
    forms.add(head + " [.add|.min|.max]", [kind](Lowering& l) {
      emit_video<Scalar, on_scalars>(
          l, {arithmetic_of(l, kind), field_of(l, 0), field_of(l, 1), field_of(l, 2)});
    });
  };
  const auto add_packed = [&](const std::string& opcode, const std::string& rest, Operator kind) {
    forms.add(opcode + '2' + rest, [kind](Lowering& l) { lower_packed(l, kind, 2); });
    forms.add(opcode + '4' + rest, [kind](Lowering& l) { lower_packed(l, kind, 1); });
  };
  for (const auto& [opcode, kind] : {std::pair("vadd", Operator::add),
                                     {"vsub", Operator::sub},
                                     {"vabsdiff", Operator::absdiff},
                                     {"vmin", Operator::min},
                                     {"vmax", Operator::max},
                                     {"vavrg", Operator::avrg}}) {
    if (kind != Operator::avrg) add_scalar(opcode + types + " [.sat]", kind);
    add_packed(opcode, types + " [.sat|.add]", kind);
  }
  add_scalar("vshl" + type + type + " .u32 [.sat] .clamp|.wrap", Operator::shl);
  add_scalar("vshr" + type + type + " .u32 [.sat] .clamp|.wrap", Operator::shr);
  add_scalar("vset" + test, Operator::set);
  add_packed("vset", test + " [.add]", Operator::set);
  forms.add("vmad" + types + " [.po] [.sat] [.shr7|.shr15]", [](Lowering& l) {
    const uint8_t shift = l.has(".shr7") ? 7 : l.has(".shr15") ? 15 : 0;
    emit_video<MultiplyAdd, multiply_and_add>(l, {field_of(l, 1),
                                                  field_of(l, 2),
                                                  {.is_negated = l.operand(3).negated},
                                                  l.has(".po"),
                                                  l.has(".sat"),
                                                  shift});
  });
}

}  // namespace warpcheck::machine::isa
