// An instruction's quick way must give the same bits as its plain way, which is what the baseline takes.
#include "machine/isa/float_formats.hpp"
#include "machine/vector_isa.hpp"
#include "rig.hpp"

namespace warpcheck {
namespace {

using machine::isa::encode;
using machine::isa::FloatFormat;
using std::to_string;

constexpr uint32_t kThreads = 64;
constexpr uint32_t kBlocks = 32;
constexpr uint32_t kInputs = 12;  // Words for each thread.
constexpr uint32_t kOutputs = 4;

enum class Numbers : uint8_t { integers, singles, doubles, halves, bfloats };

// Some lie at the edges of the format, and the rest have few bits, so that sums often tie.
uint32_t random_float(Dice& dice, FloatFormat format, bool is_tame) {
  const uint32_t sign = dice.below(2) * format.sign();
  if (!is_tame && dice.below(4) == 0) return dice.below(format.sign()) | sign;
  if (!is_tame && dice.below(4) == 0) {
    const uint32_t least_normal = 1U << format.fraction_bits;
    return sign | dice.among({0U, 1U, least_normal - 1, least_normal, format.largest(), format.infinity(),
                              format.nan()});
  }
  const int bits = dice.among({2, 9, 12, 24});
  const int scale = dice.among({0, 0, 0, 4, 8, is_tame ? -3 : 31, is_tame ? -16 : -24, is_tame ? 1 : -130});
  return sign | encode(format, std::ldexp(dice.below(1U << bits), scale - bits));
}

std::vector<uint32_t> random_words(Dice& dice, Numbers numbers) {
  using namespace machine::isa;
  std::vector<uint32_t> words;
  for (uint32_t block = 0; block < kBlocks; ++block) {
    // Some quick ways are taken only if all the lanes suit them.
    const bool is_tame = block % 2 == 0;
    const auto pair = [&](FloatFormat format) {
      return random_float(dice, format, is_tame) << 16 | random_float(dice, format, is_tame);
    };
    while (words.size() < size_t{block + 1} * kThreads * kInputs) {
      if (numbers == Numbers::integers) {
        words.push_back(is_tame ? 1 + (dice.below(INT32_MAX) >> dice.below(31))
                                : dice.below(UINT32_MAX) >> dice.among({0, 0, 31}));
      } else if (numbers == Numbers::doubles) {
        const auto bits = std::bit_cast<uint64_t>(decode(kF32, random_float(dice, kF32, is_tame)));
        words.insert(words.end(),
                     {static_cast<uint32_t>(bits) + dice.below(2), static_cast<uint32_t>(bits >> 32)});
      } else {
        words.push_back(numbers == Numbers::singles ? random_float(dice, kF32, is_tame)
                                                    : pair(numbers == Numbers::halves ? kF16 : kBf16));
      }
    }
  }
  return words;
}

// The inputs are in %r0 to %r11, with the low halves of the first three in %h0 to %h2, and the first two
// together in %d. Results go to %o0 to %o3, or to %h, %e or %p.
std::vector<uint32_t> results_of(const std::string& instruction, const std::vector<uint32_t>& inputs,
                                 bool is_quick) {
  const bool had = std::exchange(machine::has_wide_vectors(), is_quick);
  Rig rig({.checks_races = false});
  const machine::Region& in = rig.allocate(inputs.size() * 4);
  const machine::Region& out = rig.allocate(size_t{kBlocks} * kThreads * kOutputs * 4);
  std::memcpy(in.data, inputs.data(), in.size);
  std::string loads = "mad.wide.u32 %a, %g, " + to_string(kInputs * 4) + ", " + to_string(in.address) + ';';
  for (uint32_t index = 0; index < kInputs; ++index)
    loads += "ld.global.b32 %r" + to_string(index) + ", [%a+" + to_string(index * 4) + "];";
  rig.run(
      kernel_of(
          ".reg .b32 %r<12>, %o<4>; .reg .b16 %h, %h<3>; .reg .b64 %d, %e;",
          {loads, "cvt.u16.u32 %h0, %r0; cvt.u16.u32 %h1, %r1; cvt.u16.u32 %h2, %r2; mov.b64 %d, {%r0, %r1};",
           "mov.b32 %o0, 0; mov.b32 %o1, 0; mov.b32 %o2, 0; mov.b32 %o3, 0; mov.b16 %h, 0; mov.b64 %e, 0;",
           "setp.ne.u32 %p, 0, 0;", instruction + ';',
           "mov.b64 {%v, %w}, %e; xor.b32 %o1, %o1, %v; xor.b32 %o2, %o2, %w; cvt.u32.u16 %v, %h;",
           "xor.b32 %o3, %o3, %v; @%p not.b32 %o3, %o3;",
           "mad.wide.u32 %a, %g, 16, " + to_string(out.address) +
               "; st.global.v4.b32 [%a], {%o0, %o1, %o2, %o3};"}),
      kBlocks, kThreads);
  machine::has_wide_vectors() = had;
  const auto* words = reinterpret_cast<const uint32_t*>(out.data);
  return {words, words + out.size / 4};
}

void expect_same_results(Numbers numbers, const std::vector<std::string>& instructions) {
  if (!machine::has_wide_vectors()) GTEST_SKIP() << "this processor takes no quick ways";
  for (uint32_t seed = 0; seed < with_effort(2); ++seed) {
    Dice dice(seed);
    const std::vector<uint32_t> inputs = random_words(dice, numbers);
    for (const std::string& instruction : instructions) {
      const bool had_avx512 =
          std::exchange(machine::may_use_widest_vectors(), machine::has_widest_vectors() && seed % 2 == 0);
      const std::vector<uint32_t> quick = results_of(instruction, inputs, true);
      machine::may_use_widest_vectors() = had_avx512;
      const std::vector<uint32_t> plain = results_of(instruction, inputs, false);
      const auto [own, other] = std::ranges::mismatch(quick, plain);
      const size_t first = (own - quick.begin()) / kOutputs * kInputs;
      EXPECT_TRUE(own == quick.end())
          << (testing::Message() << instruction << std::hex << " gives " << *own << " and not " << *other
                                 << " for " << inputs[first] << ", " << inputs[first + 1] << ", "
                                 << inputs[first + 2]);
    }
  }
}

// Every way of taking one piece from each list.
std::vector<std::string> combined(std::initializer_list<std::vector<std::string>> lists) {
  std::vector<std::string> all{""};
  for (const std::vector<std::string>& list : lists) {
    for (const std::string& head : std::exchange(all, {})) {
      for (const std::string& piece : list) all.push_back(head + piece);
    }
  }
  return all;
}

TEST(InstructionProperty, SinglePrecision) {
  expect_same_results(Numbers::singles, combined({{"ex2", "sin", "cos", "rsqrt", "rcp", "sqrt"},
                                                  {".approx", ".approx.ftz"},
                                                  {".f32 %o0, %r0"}}));
  expect_same_results(Numbers::singles,
                      combined({{"add", "mul", "div"}, {".rn", ".rz", ".rp"}, {".ftz.f32 %o0, %r0, %r1"}}));
  expect_same_results(
      Numbers::singles,
      combined({{"fma.rn", "fma.rm"}, {"", ".ftz"}, {".f32 %r0, %r0, %r1, %r2; mov.b32 %o0, %r0"}}));
}

TEST(InstructionProperty, Conversions) {
  const std::vector<std::string> wholes{"cvt.rni", "cvt.rzi", "cvt.rmi", "cvt.rpi"};
  expect_same_results(
      Numbers::singles,
      combined({wholes, {"", ".ftz"}, {".f32", ".s32", ".u32", ".s16", ".u8"}, {".f32 %o0, %r0"}}));
  expect_same_results(Numbers::singles,
                      combined({{"cvt"}, {".sat", ".ftz", ".ftz.sat"}, {".f32.f32 %o0, %r0"}}));
  expect_same_results(Numbers::singles,
                      combined({{"cvt.rn", "cvt.rn.ftz"}, {".f16", ".bf16"}, {".f32 %h, %r0"}}));
  expect_same_results(Numbers::doubles, combined({wholes, {".f64.f64 %e, %d", ".s32.f64 %o0, %d"}}));
  expect_same_results(Numbers::halves, {"cvt.f32.f16 %o0, %h0", "cvt.ftz.f32.f16 %o0, %h0"});
}

TEST(InstructionProperty, HalfPrecision) {
  for (const auto& [numbers, type] :
       {std::pair(Numbers::halves, ".f16"), std::pair(Numbers::bfloats, ".bf16")}) {
    expect_same_results(numbers, combined({{"neg", "abs"}, {type}, {" %h, %h0", "x2 %o0, %r0"}}));
    expect_same_results(
        numbers,
        combined({{"add", "sub", "mul", "min", "max"}, {type}, {" %h, %h0, %h1", "x2 %o0, %r0, %r1"}}));
    expect_same_results(numbers,
                        combined({{"fma.rn"}, {type}, {" %h, %h0, %h1, %h2", "x2 %o0, %r0, %r1, %r2"}}));
  }
}

TEST(InstructionProperty, Division) {
  expect_same_results(
      Numbers::integers,
      combined({{"", "neg.s32 %r0, %r0;"}, {"div", "rem"}, {".s32", ".u32"}, {" %o0, %r0, %r1"}}));
}

TEST(InstructionProperty, Exchanges) {
  expect_same_results(
      Numbers::integers,
      combined({{"shfl.sync"}, {".up", ".down", ".bfly", ".idx"}, {".b32 %o0|%p, %r0, %r1, %r2, -1"}}));
  expect_same_results(Numbers::integers,
                      combined({{"setp.ne.u32 %p, %r0, 0;", "setp.eq.u32 %p, %r0, 0;"},
                                {"vote.sync"},
                                {".all.pred %p", ".any.pred %p", ".uni.pred %p", ".ballot.b32 %o0"},
                                {", %p, -1"}}));
}

TEST(InstructionProperty, MatrixProducts) {
  const std::string factors = ", {%r0, %r1, %r2, %r3}, {%r4, %r5}, ";
  const std::string singles = " {%o0, %o1, %o2, %o3}" + factors + "{%r6, %r7, %r8, %r9}";
  const std::string head = "mma.sync.aligned.m16n8k";
  expect_same_results(Numbers::halves,
                      {head + "16.row.col.f32.f16.f16.f32" + singles,
                       head + "16.row.col.f16.f16.f16.f16 {%o0, %o1}" + factors + "{%r6, %r7}"});
  expect_same_results(Numbers::bfloats, {head + "16.row.col.f32.bf16.bf16.f32" + singles});
  expect_same_results(Numbers::singles, {head + "8.row.col.f32.tf32.tf32.f32" + singles});
}

}  // namespace
}  // namespace warpcheck
