// The x86 code for each instruction that has any. It must give the same bits as the instruction's handler.
#include <unordered_map>

#include "machine/isa/compare.hpp"
#include "machine/isa/float_formats.hpp"
#include "machine/native/assembler.hpp"
#include "machine/vector_isa.hpp"

namespace warpcheck::machine::native {
namespace {

using A = Assembler;
using Write = std::function<void(A&)>;

constexpr uint32_t kSign = isa::kF32.sign();
// Tests of vcmpps.
constexpr uint8_t kEitherIsNan = 0x03;
constexpr uint8_t kAtLeast = 0x1D;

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
  return [=](A& a) { (a.*instruction)(a.to(), a.narrow(1)); };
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
    const Vector first = a.held(1);
    const Vector second = a.held(2);
    a.vpsrlq(a.one, first, 32);
    a.vpsrlq(a.two, second, 32);
    (a.*multiply)(a.one, a.one, a.two);
    (a.*multiply)(a.two, first, second);
    a.vpsrlq(a.two, a.two, 32);
    a.vandps(a.one, a.one, a.long_words(UINT64_MAX << 32));
    a.vorps(a.to(), a.one, a.two);
  };
}

Write wide_product(bool is_signed, bool adds = false) {
  return [=](A& a) {
    a.vpmovzxdq(a.one, a.narrow(1));
    a.vpmovzxdq(a.two, a.narrow(2));
    const Vector product = adds ? a.one : a.to();
    is_signed ? a.vpmuldq(product, a.one, a.two) : a.vpmuludq(product, a.one, a.two);
    if (adds) a.vpaddq(a.to(), product, a.in(3));
  };
}

Write wide_shift(void (Xbyak::CodeGenerator::*instruction)(const Xmm&, const Xmm&, const Operand&)) {
  return [=](A& a) {
    a.vpmovzxdq(a.one, a.narrow(2));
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
  recipes.add({"neg"}, {".s32"}, [](A& a) {
    a.vxorps(a.one, a.one, a.one);
    a.vpsubd(a.to(), a.one, a.in(1));
  });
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
  recipes.add({"mad.wide"}, {".s32"}, wide_product(true, true));
  recipes.add({"mad.wide"}, {".u32"}, wide_product(false, true));
  recipes.add({"mul.wide"}, {".u16"}, [](A& a) {
    a.vandps(a.one, a.held(1), a.words(0xFFFF));
    a.vandps(a.two, a.held(2), a.words(0xFFFF));
    a.vpmulld(a.to(), a.one, a.two);
  });
}

Write funnel_shift(bool is_left) {
  return [=](A& a) {
    a.vandps(a.one, a.held(3), a.words(31));
    is_left ? a.vpsllvd(a.two, a.held(2), a.one) : a.vpsrlvd(a.two, a.held(1), a.one);
    a.vxorps(a.one, a.one, a.words(31));
    a.vpaddd(a.one, a.one, a.words(1));
    is_left ? a.vpsrlvd(a.one, a.held(1), a.one) : a.vpsllvd(a.one, a.held(2), a.one);
    a.vorps(a.to(), a.one, a.two);
  };
}

void add_bits(Recipes& recipes) {
  const Recipes::Names bits{".b16", ".b32", ".b64"};
  recipes.add({"and"}, bits, binary(&A::vandps));
  recipes.add({"or"}, bits, binary(&A::vorps));
  recipes.add({"xor"}, bits, binary(&A::vxorps));
  recipes.add({"not"}, bits, [](A& a) { a.vxorps(a.to(), a.held(1), a.words(UINT32_MAX)); });
  recipes.add({"shl"}, {".b16", ".b32"}, binary(&A::vpsllvd));
  recipes.add({"shr"}, {".b32", ".u32"}, binary(&A::vpsrlvd));
  recipes.add({"shr"}, {".s32"}, binary(&A::vpsravd));
  recipes.add({"shr"}, {".b16", ".u16"}, [](A& a) {
    a.vandps(a.one, a.held(1), a.words(0xFFFF));
    a.vpsrlvd(a.to(), a.one, a.in(2));
  });
  recipes.add({"shf.l.wrap"}, {".b32"}, funnel_shift(true));
  recipes.add({"shf.r.wrap"}, {".b32"}, funnel_shift(false));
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
                a.where_true(a.op().slots[3]);
                a.select(a.to(), a.in(1), a.held(2));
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
    const Vector first = a.held(1);
    const Vector second = a.held(2);
    is_max ? a.vmaxps(a.one, first, second) : a.vminps(a.one, first, second);
    is_max ? a.vmaxps(a.two, second, first) : a.vminps(a.two, second, first);
    is_max ? a.vandps(a.one, a.one, a.two) : a.vorps(a.one, a.one, a.two);
    a.where_floats(first, first, kEitherIsNan);
    a.select(a.one, second, a.one);
    a.where_floats(second, second, kEitherIsNan);
    a.select(a.to(), first, a.one);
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
  recipes.add({"div.full"}, {".f32"}, binary(&A::vdivps), true);
  recipes.add(
      {"rcp.rn"}, {".f32"},
      [](A& a) {
        a.vmovups(a.one, a.words(std::bit_cast<uint32_t>(1.0F)));
        a.vdivps(a.to(), a.one, a.in(1));
      },
      true);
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
  recipes.add({"cvt.s32", "cvt.u32"}, {".s64", ".u64"}, [](A& a) { a.take_words(1, false); });
  recipes.add({"cvt"}, {".u32.u16", ".u16.u32"}, [](A& a) { a.vandps(a.to(), a.held(1), a.words(0xFFFF)); });
  recipes.add({"cvt.u32", "cvt.u16"}, {".u8"}, [](A& a) { a.vandps(a.to(), a.held(1), a.words(0xFF)); });
  for (const auto& [type, bits] : {std::pair(".u16", 0xFFFF), std::pair(".u8", 0xFF)}) {
    recipes.add({"cvt.u64"}, {type}, [kept = bits](A& a) {
      a.vpmovzxdq(a.one, a.narrow(1));
      a.vandps(a.to(), a.one, a.long_words(kept));
    });
  }
  for (const auto& [type, bits] : {std::pair(".s16", 16), std::pair(".s8", 24)}) {
    recipes.add({"cvt.s32"}, {type}, [above = bits](A& a) {
      a.vpslld(a.one, a.held(1), above);
      a.vpsrad(a.to(), a.one, above);
    });
  }
  recipes.add({"cvt.rzi.s32"}, {".f32"}, [](A& a) {
    const Vector value = a.held(1);
    a.vcvttps2dq(a.one, value);
    a.where_floats(value, a.words(std::bit_cast<uint32_t>(0x1p31F)), kAtLeast);
    a.select(a.one, a.words(INT32_MAX), a.one);
    a.where_floats(value, value, kEitherIsNan);
    a.select(a.to(), a.words(0), a.one);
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
        if (a.has_avx512) {
          a.vpmovdw(a.low_half(a.one), a.held(1));
        } else {
          a.vandps(a.one, a.held(1), a.words(0xFFFF));
          a.vextracti128(a.low_half(a.two), a.one, 1);
          a.vpackusdw(a.low_half(a.one), a.low_half(a.one), a.low_half(a.two));
        }
        a.vcvtph2ps(a.to(), a.low_half(a.one));
      },
      true);
  recipes.add({"cvt.rn.f16"}, {".f32"}, [](A& a) {
    const Vector value = a.held(1);
    a.vcvtps2ph(a.low_half(a.one), value, 0);
    a.vpmovzxwd(a.one, a.low_half(a.one));
    a.where_floats(value, value, kEitherIsNan);
    a.select(a.to(), a.words(isa::kF16.nan()), a.one);
  });
}

// `direction` is 1 for down and 3 for towards zero. Older versions of Xbyak refuse it for this instruction,
// so it is put in the last byte of the prefix afterwards.
Write fused_and_rounded(uint8_t direction) {
  return [=](A& a) {
    a.vmovups(a.one, a.in(1));
    const Vector factor = a.held(2);
    const Vector addend = a.held(3);
    const size_t place = a.getSize() + 3;
    a.vfmadd213ps(a.one, factor, addend);
    a.rewrite(place, (a.getCode()[place] & 0x8F) | 0x10 | direction << 5, 1);
    a.vmovaps(a.to(), a.one);
  };
}

void add_for_avx512(Recipes& recipes) {
  recipes.add({"mul.lo"}, {".u64", ".s64"}, binary(&A::vpmullq));
  recipes.add({"mad.lo"}, {".u64", ".s64"}, [](A& a) {
    a.vpmullq(a.one, a.held(1), a.in(2));
    a.vpaddq(a.to(), a.one, a.in(3));
  });
  recipes.add({"min"}, {".s64"}, binary(&A::vpminsq));
  recipes.add({"min"}, {".u64"}, binary(&A::vpminuq));
  recipes.add({"max"}, {".s64"}, binary(&A::vpmaxsq));
  recipes.add({"max"}, {".u64"}, binary(&A::vpmaxuq));
  recipes.add({"shr"}, {".s64"}, wide_shift(&A::vpsravq));
  recipes.add({"popc"}, {".b32"}, unary(&A::vpopcntd));
  recipes.add({"clz"}, {".b32"}, unary(&A::vplzcntd));
  recipes.add({"cvt.rn.f32"}, {".u32"}, unary(&A::vcvtudq2ps));
  recipes.add({"fma.rm"}, {".f32"}, fused_and_rounded(1), true);
  recipes.add({"fma.rz"}, {".f32"}, fused_and_rounded(3), true);
}

uint8_t test_of_floats(isa::Test test) {
  constexpr std::array<uint8_t, 5> kTests{0x00, 0x11, 0x12, 0x0C, 0x07};
  return kTests.at(static_cast<size_t>(test));
}

// These two put a bit in r10d for each lane of one vector that passes the op's test. Integers are only tested
// for being equal or less.
void write_avx512_test(A& a, Type type, const Vector& first, const Vector& second) {
  const auto test = a.op().mode<isa::Test>();
  const bool is_wide = width_of(type) == Width::wide;
  const auto compare = ptx::is_signed(type) ? is_wide ? &A::vpcmpq : &A::vpcmpd
                       : is_wide            ? &A::vpcmpuq
                                            : &A::vpcmpud;
  if (isa::is_float(type)) {
    is_wide ? a.vcmppd(a.k1, first, second, test_of_floats(test))
            : a.vcmpps(a.k1, first, second, test_of_floats(test));
  } else {
    (a.*compare)(a.k1, first, second, test == isa::Test::equal ? 0 : 1);
  }
  a.kmovw(a.r10d, a.k1);
}

void write_avx2_test(A& a, Type type, const Vector& first, const Vector& second) {
  const auto test = a.op().mode<isa::Test>();
  const bool is_wide = width_of(type) == Width::wide;
  if (isa::is_float(type)) {
    is_wide ? a.vcmppd(a.one, first, second, test_of_floats(test))
            : a.vcmpps(a.one, first, second, test_of_floats(test));
  } else if (test == isa::Test::equal) {
    is_wide ? a.vpcmpeqq(a.one, first, second) : a.vpcmpeqd(a.one, first, second);
  } else {
    is_wide ? a.vpcmpgtq(a.one, second, first) : a.vpcmpgtd(a.one, second, first);
    // Only the top bit of each lane is looked at, and it is the other way round where those of unsigned
    // inputs differ.
    if (!ptx::is_signed(type)) {
      a.vpxor(a.two, first, second);
      a.vpxor(a.one, a.one, a.two);
    }
  }
  is_wide ? a.vmovmskpd(a.r10d, a.one) : a.vmovmskps(a.r10d, a.one);
}

void write_comparison(A& a) {
  const Type type = a.op().site->operands[1].type;
  const int lanes = a.lanes_in_vector(width_of(type) == Width::wide);
  a.mov(a.eax, static_cast<uint32_t>(a.op().immediate));
  for (int vector = 0; vector < kWarpSize / lanes; ++vector) {
    (a.has_avx512 ? write_avx512_test : write_avx2_test)(a, type, a.held(1, vector), a.held(2, vector));
    if (vector != 0) a.shl(a.r10d, vector * lanes);
    a.xor_(a.eax, a.r10d);
  }
}

void write_pack(A& a) {
  const int half = static_cast<int>(ptx::size_of(a.op().site->operands[0].type)) * 4;
  if (half == 16) {
    a.vpslld(a.one, a.held(2), 16);
    a.vandps(a.two, a.held(1), a.words(0xFFFF));
    return a.vorps(a.to(), a.one, a.two);
  }
  a.vpmovzxdq(a.one, a.narrow(2));
  a.vpsllq(a.one, a.one, 32);
  a.vpmovzxdq(a.two, a.narrow(1));
  a.vorps(a.to(), a.one, a.two);
}

// A `mov` may be several ops, which copy, pack or extract. The mode of the last kind is its first bit.
const Recipe* recipe_of_move(const Op& op) {
  static const Recipe& copy = *new Recipe{unary(&A::vmovups)};
  static const Recipe& pack = *new Recipe{write_pack};
  static const Recipe& extract_word =
      *new Recipe{[](A& a) { a.take_words(1, a.op().mode<uint32_t>() != 0); }};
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

const Recipes* recipes_from(std::initializer_list<void (*)(Recipes&)> families) {
  auto* recipes = new Recipes;
  for (const auto add : families) add(*recipes);
  return recipes;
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
  static const Recipes* const recipes = recipes_from({add_integers, add_bits, add_floats, add_conversions});
  static const Recipes* const for_avx512 = recipes_from({add_for_avx512});
  static const Recipe* const comparison = new Recipe{write_comparison};
  const Op& op = code.ops[index];
  const ptx::Instruction* instruction = op.site->instruction;
  if (instruction == nullptr || op.site->output_count != 1 || op.site->flow.rule == Flow::own) return nullptr;
  const std::string_view opcode = opcode_of(*instruction);
  if (opcode == "mov" || opcode == "cvta") return recipe_of_move(op);
  if (!is_whole_instruction(code, index)) return nullptr;
  if (opcode == "setp") return ptx::size_of(op.site->operands[1].type) >= 4 ? comparison : nullptr;
  const Recipe* recipe = recipes->find(instruction->mnemonic);
  return recipe == nullptr && has_widest_vectors() ? for_avx512->find(instruction->mnemonic) : recipe;
}

}  // namespace warpcheck::machine::native
