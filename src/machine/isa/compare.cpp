#include "machine/isa/compare.hpp"

#include "machine/isa/float_mode.hpp"

namespace warpcheck::machine::isa {
namespace {

struct Comparison {
  std::string_view name;
  Test test;
  bool swaps = false;
  bool inverts = false;
};

constexpr auto kOfIntegers = std::to_array<Comparison>({
    {".eq", Test::equal},
    {".ne", Test::equal, false, true},
    {".lt", Test::less},
    {".le", Test::less, true, true},
    {".gt", Test::less, true},
    {".ge", Test::less, false, true},
    {".lo", Test::less},
    {".ls", Test::less, true, true},
    {".hi", Test::less, true},
    {".hs", Test::less, false, true},
});

constexpr auto kOfFloats = std::to_array<Comparison>({
    {".eq", Test::equal},
    {".ne", Test::less_or_greater},
    {".lt", Test::less},
    {".le", Test::less_or_equal},
    {".gt", Test::less, true},
    {".ge", Test::less_or_equal, true},
    {".equ", Test::less_or_greater, false, true},
    {".neu", Test::equal, false, true},
    {".ltu", Test::less_or_equal, true, true},
    {".leu", Test::less, true, true},
    {".gtu", Test::less_or_equal, false, true},
    {".geu", Test::less, false, true},
    {".num", Test::ordered},
    {".nan", Test::ordered, false, true},
});

template <class T>
Operation operation_for(Test test) {
  if constexpr (std::is_floating_point_v<T>) {
    if (test == Test::less_or_equal) return dense([](T a, T b) { return a <= b; });
    if (test == Test::less_or_greater) return dense([](T a, T b) { return std::islessgreater(a, b); });
    if (test == Test::ordered) return dense([](T a, T b) { return !std::isunordered(a, b); });
  }
  return test == Test::less ? dense([](T a, T b) { return a < b; }) : dense([](T a, T b) { return a == b; });
}

Value emit_test(Lowering& l, Value to, Value a, Value b, const Comparison& comparison) {
  const auto choose = [&]<class T>(T) { return operation_for<T>(comparison.test); };
  const bool is_of_floats = is_float(a.type);
  if (is_of_floats && a.type != Type::f64) {
    a = emit_as_f32(l, a, l.has(".ftz"));
    b = emit_as_f32(l, b, l.has(".ftz"));
  }
  if (comparison.swaps) std::swap(a, b);
  const Flow flow{!is_of_floats && comparison.test == Test::equal ? Flow::equality : Flow::compute};
  l.emit((is_of_floats ? by_float(a.type, choose) : by_integer(a.type, choose)).run, {to}, {a, b}, flow)
      .with_mode(comparison.test)
      .immediate = comparison.inverts ? kAllLanes : 0;
  return to;
}

const Comparison& comparison_of(const Lowering& l, Type type) {
  const std::span<const Comparison> all =
      is_float(type) ? std::span<const Comparison>(kOfFloats) : kOfIntegers;
  return *std::ranges::find_if(all, [&](const Comparison& some) { return l.has(some.name); });
}

bool combines(const Lowering& l) { return l.choice({".and", ".or", ".xor"}) < 3; }

// Compares the operands, or one element of each pair.
Value emit_comparison(Lowering& l, Value to, Type type, uint32_t element = 0) {
  const auto operand = [&](size_t index) {
    const Value whole = l.input(index, type);
    if (!is_float_pair(type)) return whole;
    return emit_extract(l, l.temporary(type == Type::f16x2 ? Type::f16 : Type::bf16), whole, element * 16);
  };
  return emit_test(l, to, operand(1), operand(2), comparison_of(l, type));
}

Value combined(Lowering& l, Value predicate) {
  return combines(l) ? emit_logic(l, l.temporary(Type::pred), predicate, l.input(3, Type::pred)) : predicate;
}

void lower_set_predicate(Lowering& l) {
  l.expect_operands(combines(l) ? 4 : 3);
  const std::vector<ptx::Operand> results = l.parts(0);
  if (results.size() == 1 && !combines(l)) {
    emit_comparison(l, l.output(0, Type::pred), l.type());
    return;
  }
  const Value first = emit_comparison(l, l.temporary(Type::pred), l.type());
  const Value second =
      is_float_pair(l.type()) ? emit_comparison(l, l.temporary(Type::pred), l.type(), 1) : emit_not(l, first);
  const std::array values{combined(l, first), combined(l, second)};
  emit_move(l, l.output(results[0], Type::pred), values[0]);
  if (results.size() > 1) emit_move(l, l.output(results[1], Type::pred), values[1]);
}

void lower_set(Lowering& l) {
  l.expect_operands(combines(l) ? 4 : 3);
  const Type to = l.type(0);
  const Type from = l.type(1);
  const auto emit_truth = [&](Value result, uint32_t element) {
    const Value holds = combined(l, emit_comparison(l, l.temporary(Type::pred), from, element));
    const uint32_t truth = is_float(to) ? encode(format_of(to), 1) : UINT32_MAX;
    return emit_select(l, result, l.constant(truth, result.type), l.constant(0, result.type), holds);
  };
  if (is_float_pair(from)) {
    emit_pack(l, l.output(0, to), emit_truth(l.temporary(Type::b16), 0),
              emit_truth(l.temporary(Type::b16), 1));
  } else {
    emit_truth(l.output(0, to), 0);
  }
}

}  // namespace

Value emit_select(Lowering& l, Value to, Value if_true, Value if_false, Value predicate) {
  const Operation select =
      by_width(to.type, []<class T>(T) { return dense([](T a, T b, bool holds) { return holds ? a : b; }); });
  l.emit(select.run, {to}, {if_true, if_false, predicate}, {Flow::move, 0b100});
  return to;
}

void add_comparison_forms(Forms& forms) {
  const std::string scalars = " .b16|.b32|.b64|.u16|.u32|.u64|.s16|.s32|.s64|.f32|.f64";
  const std::string of_floats = " .eq|.ne|.lt|.le|.gt|.ge|.equ|.neu|.ltu|.leu|.gtu|.geu|.num|.nan [.ftz]";
  const std::string logic = " [.and|.or|.xor]";
  for (const auto& [tests, types] : std::initializer_list<std::pair<std::string, const char*>>{
           {" .eq|.ne", " .b16|.b32|.b64"},
           {" .eq|.ne|.lt|.le|.gt|.ge", " .s16|.s32|.s64"},
           {" .eq|.ne|.lt|.le|.gt|.ge|.lo|.ls|.hi|.hs", " .u16|.u32|.u64"},
           {of_floats, " .f16|.bf16|.f32|.f64"}}) {
    const std::string modifiers = tests + logic;
    forms.add("setp" + modifiers + types, lower_set_predicate);
    forms.add("set" + modifiers + " .u16|.s16|.u32|.s32|.f16|.bf16|.f32" + types, lower_set);
  }
  forms.add("setp" + of_floats + logic + " .f16x2|.bf16x2", lower_set_predicate);
  forms.add("set" + of_floats + logic + " .u32|.s32|.f16x2|.bf16x2 .f16x2|.bf16x2", lower_set);
  forms.add("selp" + scalars, [](Lowering& l) {
    l.expect_operands(4);
    emit_select(l, l.output(0, l.type()), l.input(1, l.type()), l.input(2, l.type()), l.input(3, Type::pred));
  });
  forms.add("slct [.ftz]" + scalars + " .s32|.f32", [](Lowering& l) {
    l.expect_operands(4);
    const Comparison at_least = l.type(1) == Type::f32 ? Comparison{"", Test::less_or_equal, true}
                                                       : Comparison{"", Test::less, false, true};
    const Value holds =
        emit_test(l, l.temporary(Type::pred), l.input(3, l.type(1)), l.constant(0, l.type(1)), at_least);
    emit_select(l, l.output(0, l.type()), l.input(1, l.type()), l.input(2, l.type()), holds);
  });
}

}  // namespace warpcheck::machine::isa
