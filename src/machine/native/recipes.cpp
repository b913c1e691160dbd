// The x86 code for each instruction that has any. It must give the same bits as the instruction's handler.
#include <unordered_map>

#include "machine/isa/compare.hpp"
#include "machine/isa/float_formats.hpp"
#include "machine/native/assembler.hpp"

namespace warpcheck::machine::native {
namespace {

using Xbyak::Xmm;
using A = Assembler;
using Write = std::function<void(A&)>;

constexpr uint32_t kSign = isa::kF32.sign();

Xmm low_half(const Ymm& vector) { return Xmm(vector.getIdx()); }

// For an x86 instruction that does the whole job.
Write binary(void (Xbyak::CodeGenerator::*instruction)(const Xmm&, const Xmm&, const Operand&)) {
  return [=](A& a) { (a.*instruction)(a.to(), a.held(1), a.in(2)); };
}
Write binary(void (Xbyak::CodeGenerator::*instruction)(const Xmm&, const Operand&, const Operand&)) {
  return [=](A& a) { (a.*instruction)(a.to(), a.held(1), a.in(2)); };
}
Write unary(void (Xbyak::CodeGenerator::*instruction)(const Xmm&, const Operand&)) {
  return [=](A& a) { (a.*instruction)(a.to(), a.in(1)); };
}
Write widening(void (Xbyak::CodeGenerator::*instruction)(const Xmm&, const Operand&)) {
  return [=](A& a) { (a.*instruction)(a.to(), a.four_lanes(1)); };
}

void take_words(A& a, bool are_high) {
  a.vshufps(a.one, a.held(1, a.first_of_pair()), a.in(1, a.first_of_pair() + 1), are_high ? 0xDD : 0x88);
  a.vpermq(a.to(), a.one, 0xD8);
}

// The code is for all the mnemonics that a head and a type make together.
class Recipes {
 public:
  using Names = std::initializer_list<std::string_view>;

  void add(Names heads, Names types, const Write& write, bool makes_nans = false) {
    for (const std::string_view head : heads) {
      for (const std::string_view type : types)
        by_mnemonic_[std::string(head).append(type)] = {write, makes_nans};
    }
  }
  const Recipe* find(const std::string& mnemonic) const {
    const auto found = by_mnemonic_.find(mnemonic);
    return found != by_mnemonic_.end() ? &found->second : nullptr;
  }

 private:
  std::unordered_map<std::string, Recipe> by_mnemonic_;
};

Write high_product(bool is_signed) {
  return [=](A& a) {
    const auto multiply = is_signed ? &A::vpmuldq : &A::vpmuludq;
    const Ymm first = a.held(1);
    const Ymm second = a.held(2);
    a.vpsrlq(a.one, first, 32);
    a.vpsrlq(a.two, second, 32);
    (a.*multiply)(a.one, a.one, a.two);
    (a.*multiply)(a.two, first, second);
    a.vpsrlq(a.two, a.two, 32);
    a.vpblendd(a.to(), a.two, a.one, 0xAA);
  };
}

Write wide_product(bool is_signed) {
  return [=](A& a) {
    a.vpmovzxdq(a.one, a.four_lanes(1));
    a.vpmovzxdq(a.two, a.four_lanes(2));
    is_signed ? a.vpmuldq(a.to(), a.one, a.two) : a.vpmuludq(a.to(), a.one, a.two);
  };
}

Write wide_shift(void (Xbyak::CodeGenerator::*instruction)(const Xmm&, const Xmm&, const Operand&)) {
  return [=](A& a) {
    a.vpmovzxdq(a.one, a.four_lanes(2));
    (a.*instruction)(a.to(), a.held(1), a.one);
  };
}

// A short is computed as a word, since the bits above it are arbitrary.
void add_integers(Recipes& recipes) {
  const Recipes::Names narrow{".u16", ".s16", ".u32", ".s32"};
  const Recipes::Names wide{".u64", ".s64"};
  recipes.add({"add"}, narrow, binary(&A::vpaddd));
  recipes.add({"add"}, wide, binary(&A::vpaddq));
  recipes.add({"sub"}, narrow, binary(&A::vpsubd));
  recipes.add({"sub"}, wide, binary(&A::vpsubq));
  recipes.add({"neg"}, {".s32"}, [](A& a) { a.vpsignd(a.to(), a.held(1), a.words(UINT32_MAX)); });
  recipes.add({"abs"}, {".s32"}, unary(&A::vpabsd));
  recipes.add({"min"}, {".s32"}, binary(&A::vpminsd));
  recipes.add({"min"}, {".u32"}, binary(&A::vpminud));
  recipes.add({"max"}, {".s32"}, binary(&A::vpmaxsd));
  recipes.add({"max"}, {".u32"}, binary(&A::vpmaxud));
  recipes.add({"mul.lo"}, narrow, binary(&A::vpmulld));
  recipes.add({"mad.lo"}, narrow, [](A& a) {
    a.vpmulld(a.one, a.held(1), a.in(2));
    a.vpaddd(a.to(), a.one, a.in(3));
  });
  recipes.add({"mul.hi"}, {".s32"}, high_product(true));
  recipes.add({"mul.hi"}, {".u32"}, high_product(false));
  recipes.add({"mul.wide"}, {".s32"}, wide_product(true));
  recipes.add({"mul.wide"}, {".u32"}, wide_product(false));
}

void add_bits(Recipes& recipes) {
  const Recipes::Names bits{".b16", ".b32", ".b64"};
  recipes.add({"and"}, bits, binary(&A::vpand));
  recipes.add({"or"}, bits, binary(&A::vpor));
  recipes.add({"xor"}, bits, binary(&A::vpxor));
  recipes.add({"not"}, bits, [](A& a) { a.vpxor(a.to(), a.held(1), a.words(UINT32_MAX)); });
  recipes.add({"shl"}, {".b16", ".b32"}, binary(&A::vpsllvd));
  recipes.add({"shr"}, {".b32", ".u32"}, binary(&A::vpsrlvd));
  recipes.add({"shr"}, {".s32"}, binary(&A::vpsravd));
  recipes.add({"shl"}, {".b64"}, wide_shift(&A::vpsllvq));
  recipes.add({"shr"}, {".b64", ".u64"}, wide_shift(&A::vpsrlvq));
  for (const auto& [head, combine] : std::initializer_list<
           std::pair<const char*, void (Xbyak::CodeGenerator::*)(const Operand&, const Operand&)>>{
           {"and", &A::and_}, {"or", &A::or_}, {"xor", &A::xor_}}) {
    recipes.add({head}, {".pred"}, [instruction = combine](A& a) {
      a.mov(a.eax, a.predicate(1));
      (a.*instruction)(a.eax, a.predicate(2));
    });
  }
  recipes.add({"not"}, {".pred"}, [](A& a) {
    a.mov(a.eax, a.predicate(1));
    a.not_(a.eax);
  });
  recipes.add({"selp"},
              {".b16", ".u16", ".s16", ".b32", ".u32", ".s32", ".f32", ".b64", ".u64", ".s64", ".f64"},
              [](A& a) {
                a.expand(a.one, a.predicate(3), width_of(a.op().site->operands[0].type) == Width::wide);
                a.vblendvps(a.to(), a.held(2), a.in(1), a.one);
              });
}

Write fused(void (Xbyak::CodeGenerator::*instruction)(const Xmm&, const Xmm&, const Operand&)) {
  return [=](A& a) {
    a.vmovups(a.one, a.in(1));
    (a.*instruction)(a.one, a.held(2), a.in(3));
    a.vmovaps(a.to(), a.one);
  };
}

// A NaN loses to a number, and -0 is less than +0. x86 gives its second input in both cases.
Write extremum(bool is_max) {
  return [=](A& a) {
    const Ymm first = a.held(1);
    const Ymm second = a.held(2);
    is_max ? a.vmaxps(a.one, first, second) : a.vminps(a.one, first, second);
    is_max ? a.vmaxps(a.two, second, first) : a.vminps(a.two, second, first);
    is_max ? a.vandps(a.one, a.one, a.two) : a.vorps(a.one, a.one, a.two);
    a.vcmpunordps(a.two, first, first);
    a.vblendvps(a.one, a.one, second, a.two);
    a.vcmpunordps(a.two, second, second);
    a.vblendvps(a.to(), a.one, first, a.two);
  };
}

void add_floats(Recipes& recipes) {
  const auto add_both = [&](Recipes::Names heads, const Write& for_single, const Write& for_double) {
    recipes.add(heads, {".f32"}, for_single, true);
    recipes.add(heads, {".f64"}, for_double);
  };
  add_both({"add", "add.rn"}, binary(&A::vaddps), binary(&A::vaddpd));
  add_both({"sub", "sub.rn"}, binary(&A::vsubps), binary(&A::vsubpd));
  add_both({"mul", "mul.rn"}, binary(&A::vmulps), binary(&A::vmulpd));
  add_both({"div.rn"}, binary(&A::vdivps), binary(&A::vdivpd));
  add_both({"fma.rn"}, fused(&A::vfmadd213ps), fused(&A::vfmadd213pd));
  add_both({"sqrt.rn"}, unary(&A::vsqrtps), unary(&A::vsqrtpd));
  recipes.add({"neg"}, {".f32"}, [](A& a) { a.vxorps(a.to(), a.held(1), a.words(kSign)); }, true);
  recipes.add({"abs"}, {".f32"}, [](A& a) { a.vandps(a.to(), a.held(1), a.words(~kSign)); }, true);
  recipes.add({"min"}, {".f32"}, extremum(false), true);
  recipes.add({"max"}, {".f32"}, extremum(true), true);
  recipes.add({"copysign"}, {".f32"}, [](A& a) {
    a.vandps(a.one, a.held(1), a.words(kSign));
    a.vandps(a.two, a.held(2), a.words(~kSign));
    a.vorps(a.to(), a.one, a.two);
  });
}

void add_conversions(Recipes& recipes) {
  recipes.add({"cvt.s64", "cvt.u64"}, {".s32"}, widening(&A::vpmovsxdq));
  recipes.add({"cvt.s64", "cvt.u64"}, {".u32"}, widening(&A::vpmovzxdq));
  recipes.add({"cvt.s32", "cvt.u32"}, {".s64", ".u64"}, [](A& a) { take_words(a, false); });
  recipes.add({"cvt"}, {".u32.u16", ".u16.u32"}, [](A& a) { a.vpand(a.to(), a.held(1), a.words(0xFFFF)); });
  recipes.add({"cvt.u64"}, {".u16"}, [](A& a) {
    a.vpmovzxdq(a.one, a.four_lanes(1));
    a.vpand(a.to(), a.one, a.words(0xFFFF));
  });
  recipes.add({"cvt.rn.f32"}, {".s32"}, unary(&A::vcvtdq2ps));
  recipes.add({"cvt.rn.f64"}, {".s32"}, widening(&A::vcvtdq2pd));
  recipes.add({"cvt.f64"}, {".f32"}, widening(&A::vcvtps2pd));
  recipes.add({"cvt.sat.f32"}, {".f32"}, [](A& a) {
    a.vmaxps(a.one, a.held(1), a.words(0));
    a.vminps(a.to(), a.one, a.words(std::bit_cast<uint32_t>(1.0F)));
  });
  recipes.add({"cvt.f32"}, {".bf16"}, [](A& a) { a.vpslld(a.to(), a.held(1), 16); });
  recipes.add(
      {"cvt.f32"}, {".f16"},
      [](A& a) {
        a.vpand(a.one, a.held(1), a.words(0xFFFF));
        a.vextracti128(low_half(a.two), a.one, 1);
        a.vpackusdw(low_half(a.one), low_half(a.one), low_half(a.two));
        a.vcvtph2ps(a.to(), low_half(a.one));
      },
      true);
  recipes.add({"cvt.rn.f16"}, {".f32"}, [](A& a) {
    const Ymm value = a.held(1);
    a.vcvtps2ph(low_half(a.one), value, 0);
    a.vpmovzxwd(a.one, low_half(a.one));
    a.vcmpunordps(a.two, value, value);
    a.vblendvps(a.to(), a.one, a.words(isa::kF16.nan()), a.two);
  });
}

// Makes all ones in the lanes of one vector that pass the op's test.
void write_test(A& a, Type type, int vector) {
  const auto test = a.op().mode<isa::Test>();
  const bool is_wide = width_of(type) == Width::wide;
  if (isa::is_float(type)) {
    constexpr std::array<uint8_t, 5> kPredicates{0x00, 0x11, 0x12, 0x0C, 0x07};
    const uint8_t predicate = kPredicates.at(static_cast<size_t>(test));
    return is_wide ? a.vcmppd(a.one, a.held(1, vector), a.in(2, vector), predicate)
                   : a.vcmpps(a.one, a.held(1, vector), a.in(2, vector), predicate);
  }
  if (test == isa::Test::equal)
    return is_wide ? a.vpcmpeqq(a.one, a.held(1, vector), a.in(2, vector))
                   : a.vpcmpeqd(a.one, a.held(1, vector), a.in(2, vector));
  const Ymm first = a.held(1, vector);
  const Ymm second = a.held(2, vector);
  is_wide ? a.vpcmpgtq(a.one, second, first) : a.vpcmpgtd(a.one, second, first);
  if (ptx::is_signed(type)) return;
  // Only the top bit of each lane is looked at, and it is the other way round where those of the inputs
  // differ.
  a.vpxor(a.two, first, second);
  a.vpxor(a.one, a.one, a.two);
}

void write_comparison(A& a) {
  const Type type = a.op().site->operands[1].type;
  const int lanes = width_of(type) == Width::wide ? 4 : 8;
  a.mov(a.eax, static_cast<uint32_t>(a.op().immediate));
  for (int vector = 0; vector < kWarpSize / lanes; ++vector) {
    write_test(a, type, vector);
    lanes == 4 ? a.vmovmskpd(a.r10d, a.one) : a.vmovmskps(a.r10d, a.one);
    if (vector != 0) a.shl(a.r10d, vector * lanes);
    a.xor_(a.eax, a.r10d);
  }
}

void write_pack(A& a) {
  const int half = static_cast<int>(ptx::size_of(a.op().site->operands[0].type)) * 4;
  if (half == 16) {
    a.vpslld(a.one, a.held(2), 16);
    return a.vpblendw(a.to(), a.one, a.in(1), 0x55);
  }
  a.vpmovzxdq(a.one, a.four_lanes(2));
  a.vpsllq(a.one, a.one, 32);
  a.vpmovzxdq(a.two, a.four_lanes(1));
  a.vpor(a.to(), a.one, a.two);
}

// A `mov` may be several ops, which copy, pack or extract. The mode of the last kind is its first bit.
const Recipe* recipe_of_move(const Op& op) {
  static const Recipe& copy = *new Recipe{unary(&A::vmovups)};
  static const Recipe& pack = *new Recipe{write_pack};
  static const Recipe& extract_word = *new Recipe{[](A& a) { take_words(a, a.op().mode<uint32_t>() != 0); }};
  static const Recipe& extract_part =
      *new Recipe{[](A& a) { a.vpsrld(a.to(), a.held(1), a.op().mode<uint32_t>()); }};
  if (op.site->flow.rule != Flow::move) return nullptr;
  const uint32_t to = ptx::size_of(op.site->operands[0].type);
  const uint32_t from = ptx::size_of(op.site->operands[1].type);
  if (op.site->inputs().size() == 2) return to >= 4 && to == 2 * from ? &pack : nullptr;
  if (to == from) return to != 0 ? &copy : nullptr;
  if (to == 4 && from == 8) return &extract_word;
  return to == 2 && from == 4 ? &extract_part : nullptr;
}

// An instruction's operands may need ops of their own, and a guard is a jump.
bool is_whole_instruction(const Code& code, size_t index) {
  const auto is_part = [&](size_t other) {
    return other < code.ops.size() &&
           code.ops[other].site->instruction == code.ops[index].site->instruction &&
           !code.ops[other].site->jumps;
  };
  return !is_part(index - 1) && !is_part(index + 1);
}

}  // namespace

const Recipe* recipe_for(const Code& code, size_t index) {
  static const Recipes* const recipes = [] {
    auto* all = new Recipes;
    for (const auto add : {add_integers, add_bits, add_floats, add_conversions}) add(*all);
    return all;
  }();
  static const Recipe* const comparison = new Recipe{write_comparison};
  const Op& op = code.ops[index];
  const ptx::Instruction* instruction = op.site->instruction;
  if (instruction == nullptr || op.site->output_count != 1 || op.site->flow.rule == Flow::own) return nullptr;
  const std::string_view opcode = opcode_of(*instruction);
  if (opcode == "mov" || opcode == "cvta") return recipe_of_move(op);
  if (!is_whole_instruction(code, index)) return nullptr;
  if (opcode == "setp") return ptx::size_of(op.site->operands[1].type) >= 4 ? comparison : nullptr;
  return recipes->find(instruction->mnemonic);
}

}  // namespace warpcheck::machine::native
