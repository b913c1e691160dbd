// Random chains of instructions must give the same bits as native code as they do through their handlers.
#include "machine/vector_isa.hpp"
#include "rig.hpp"

namespace warpcheck {
namespace {

using std::to_string;

// Each capital letter stands for a register: the first for a new one, and the others for recent ones. H, R
// and D have 16, 32 and 64 bits, and P is a predicate. E is a double that is never a NaN with a payload,
// since the processor may take that from either of two inputs.
constexpr auto kInstructions = std::to_array<std::string_view>({"add.s32 R, R, R",
                                                                "sub.u32 R, R, 7",
                                                                "add.s16 H, H, H",
                                                                "sub.u16 H, H, H",
                                                                "add.s64 D, D, D",
                                                                "sub.s64 D, D, D",
                                                                "neg.s32 R, R",
                                                                "abs.s32 R, R",
                                                                "min.s32 R, R, R",
                                                                "min.u32 R, R, R",
                                                                "max.s32 R, R, R",
                                                                "max.u32 R, R, R",
                                                                "mul.lo.s32 R, R, R",
                                                                "mad.lo.s32 R, R, R, R",
                                                                "mad.lo.u16 H, H, H, H",
                                                                "mul.hi.s32 R, R, R",
                                                                "mul.hi.u32 R, R, R",
                                                                "mul.wide.s32 D, R, R",
                                                                "mul.wide.u32 D, R, R",
                                                                "and.b32 R, R, 63",
                                                                "or.b32 R, R, R",
                                                                "xor.b64 D, D, D",
                                                                "and.b16 H, H, H",
                                                                "not.b64 D, D",
                                                                "shl.b32 R, R, R",
                                                                "shl.b16 H, H, 3",
                                                                "shr.u32 R, R, R",
                                                                "shr.s32 R, R, R",
                                                                "shl.b64 D, D, R",
                                                                "shr.u64 D, D, R",
                                                                "and.pred P, P, P",
                                                                "or.pred P, P, P",
                                                                "xor.pred P, P, P",
                                                                "not.pred P, P",
                                                                "selp.b32 R, R, R, P",
                                                                "selp.b64 D, D, D, P",
                                                                "selp.b16 H, H, H, P",
                                                                "setp.eq.s32 P, R, R",
                                                                "setp.lt.s32 P, R, R",
                                                                "setp.ge.u32 P, R, R",
                                                                "setp.ne.b64 P, D, D",
                                                                "setp.le.s64 P, D, D",
                                                                "setp.hi.u64 P, D, D",
                                                                "setp.lt.s16 P, H, H",
                                                                "setp.eq.f32 P, R, R",
                                                                "setp.ne.f32 P, R, R",
                                                                "setp.gt.f32 P, R, R",
                                                                "setp.geu.f32 P, R, R",
                                                                "setp.le.f32 P, R, R",
                                                                "setp.nan.f32 P, R, R",
                                                                "setp.ltu.f64 P, E, D",
                                                                "add.rn.f32 R, R, R",
                                                                "sub.rn.f32 R, R, R",
                                                                "mul.rn.f32 R, R, R",
                                                                "div.rn.f32 R, R, R",
                                                                "fma.rn.f32 R, R, R, R",
                                                                "sqrt.rn.f32 R, R",
                                                                "neg.f32 R, R",
                                                                "abs.f32 R, R",
                                                                "min.f32 R, R, R",
                                                                "max.f32 R, R, R",
                                                                "copysign.f32 R, R, R",
                                                                "add.rn.f64 E, E, E",
                                                                "sub.rn.f64 E, E, E",
                                                                "mul.rn.f64 E, E, E",
                                                                "div.rn.f64 E, E, E",
                                                                "fma.rn.f64 E, E, E, E",
                                                                "sqrt.rn.f64 E, E",
                                                                "cvt.s64.s32 D, R",
                                                                "cvt.u64.u32 D, R",
                                                                "cvt.u32.u64 R, D",
                                                                "cvt.u32.u16 R, H",
                                                                "cvt.u16.u32 H, R",
                                                                "cvt.u64.u16 D, H",
                                                                "cvt.rn.f32.s32 R, R",
                                                                "cvt.rn.f64.s32 E, R",
                                                                "cvt.f64.f32 D, R",
                                                                "cvt.sat.f32.f32 R, R",
                                                                "cvt.f32.bf16 R, H",
                                                                "cvt.f32.f16 R, H",
                                                                "cvt.rn.f16.f32 H, R",
                                                                "mov.b32 R, R",
                                                                "mov.b64 D, E",
                                                                "mov.b32 R, {H, H}",
                                                                "mov.b64 D, {R, R}",
                                                                "mov.b32 {_, H}, R",
                                                                "mov.b32 {H, _}, R",
                                                                "mov.b64 {R, _}, D",
                                                                "mov.b64 {_, R}, E",
                                                                "popc.b32 R, R",
                                                                "clz.b32 R, R",
                                                                "mad.wide.s32 D, R, R, D",
                                                                "mad.wide.u32 D, R, R, D",
                                                                "mul.wide.u16 R, H, H",
                                                                "shr.u16 H, H, R",
                                                                "shf.l.wrap.b32 R, R, R, R",
                                                                "shf.r.wrap.b32 R, R, R, R",
                                                                "div.full.f32 R, R, R",
                                                                "rcp.rn.f32 R, R",
                                                                "cvt.u32.u8 R, H",
                                                                "cvt.u16.u8 H, H",
                                                                "cvt.u16.u8 R, R",
                                                                "cvt.u64.u8 D, R",
                                                                "cvt.s32.s16 R, H",
                                                                "cvt.s32.s8 R, R",
                                                                "cvt.rzi.s32.f32 R, R",
                                                                "mul.lo.s64 D, D, D",
                                                                "mad.lo.u64 D, D, D, D",
                                                                "min.s64 D, D, D",
                                                                "min.u64 D, D, D",
                                                                "max.s64 D, D, D",
                                                                "max.u64 D, D, D",
                                                                "shr.s64 D, D, R",
                                                                "cvt.rn.f32.u32 R, R",
                                                                "fma.rm.f32 R, R, R, R",
                                                                "fma.rz.f32 R, R, R, R",
                                                                "brev.b32 R, R"});

constexpr uint32_t kThreads = 112;  // The last warp is not whole.
constexpr uint32_t kLength = 40;

class Chain {
 public:
  Chain(uint32_t seed, uint64_t address) : dice_(seed) {
    lines_ = {"mad.wide.u32 %a, %t, 16, " + to_string(address) +
              "; ld.global.v4.b32 {%R0, %R1, %R2, %R3}, [%a];"};
    counts_['R'] = 4;
    for (const char* first :
         {"mov.b64 D, {R, R}", "cvt.u16.u32 H, R", "cvt.rn.f64.s32 E, R", "setp.lt.u32 P, R, R"})
      add(first);
    while (lines_.size() < kLength) {
      if (dice_.below(12) == 0) add_divergent_part();
      if (dice_.below(12) == 0) add_guarded_instruction();
      add_random();
    }
    for (int turn = 0; turn < 2; ++turn) {
      add("selp.b64 D, D, E, P");
      add("mov.b32 R, {H, H}");
    }
    lines_.push_back("st.global.v2.b32 [%a], {" + name_of('R', counts_['R'] - 1) + ", " +
                     name_of('R', counts_['R'] - 3) + "}; st.global.b64 [%a+8], " +
                     name_of('D', counts_['D'] - 1) + ';');
  }

  std::string text() const {
    return kernel_of(".reg .b16 %H<99>; .reg .b32 %R<99>; .reg .b64 %D<99>, %E<99>; .reg .pred %P<99>;",
                     lines_);
  }

 private:
  static std::string name_of(char kind, uint32_t number) {
    return std::string{'%', kind} + to_string(number);
  }

  void add_random() { add(kInstructions.at(dice_.below(kInstructions.size()))); }

  void add(std::string_view pattern) {
    std::string line;
    char made = 0;
    for (const char letter : pattern) {
      if (std::isupper(letter) == 0) {
        line += letter;
      } else if (made == 0) {
        line += name_of(made = letter, counts_[letter]);
      } else {
        line += name_of(letter, counts_[letter] - 1 -
                                    dice_.below(std::min(counts_[letter], dice_.among({1U, 2U, 8U, 30U}))));
      }
    }
    ++counts_[made];
    lines_.push_back(line + ';');
  }

  // Some lanes replace a word and a long word, while the others have to keep theirs.
  void add_divergent_part() {
    const std::map<char, uint32_t> before = counts_;
    const std::string label = "after" + to_string(lines_.size());
    lines_.push_back(dice_.pick({"@", "@!"}) + name_of('P', counts_['P'] - 1) + " bra " + label + ';');
    for (uint32_t count = dice_.among({0U, 1U, 5U}); count != 0; --count) add_random();
    for (const auto& [kind, type] : {std::pair('R', "b32 "), std::pair('D', "b64 "), std::pair('P', "pred ")})
      if (dice_.below(4) != 0)
        lines_.push_back(std::string("not.") + type + name_of(kind, before.at(kind) - 1) + ", " +
                         name_of(kind, counts_[kind] - 1) + ';');
    lines_.push_back(label + ':');
    counts_ = before;
  }

  // Some lanes replace the latest register of a kind.
  void add_guarded_instruction() {
    const std::map<char, uint32_t> before = counts_;
    const std::string guard = dice_.pick({"@", "@!"}) + name_of('P', counts_['P'] - 1) + ' ';
    add_random();
    for (const auto& [kind, count] : before) {
      const std::string made = name_of(kind, count);
      if (counts_[kind] != count)
        lines_.back().replace(lines_.back().find(made), made.size(), name_of(kind, count - 1));
    }
    lines_.back().insert(0, guard);
    counts_ = before;
  }

  Dice dice_;
  std::map<char, uint32_t> counts_;
  std::vector<std::string> lines_;
};

// The words that the chain stores, whether each byte is defined, and the number of findings.
std::vector<uint32_t> results_of(uint32_t seed, bool is_native) {
  Rig rig({.checks_races = false});
  const machine::Region& data = rig.allocate(size_t{kThreads} * 16);
  const std::span words(reinterpret_cast<uint32_t*>(data.data), data.size / 4);
  Dice dice(seed);
  for (uint32_t& word : words)
    word = dice.among({dice.below(UINT32_MAX), dice.below(70), 0x3F000000 + dice.below(1 << 25), 0U,
                       0x80000000, 0xFF800000, 0xFFC00001});
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): the check is on.
  detect::Uninitialized& definedness = rig.checker.uninitialized.value();
  for (uint32_t count = dice.among({0U, 1U, 20U}); count != 0; --count)
    definedness.on_reused(data, dice.below(data.size), 1);
  rig.start(Chain(seed, data.address).text(), 1, kThreads);
  if (is_native) rig.program->kernel(rig.program->resolve("random")).make_native();
  EXPECT_EQ(rig.launch->kernel().entry().native_code != nullptr, is_native);
  rig.launch->advance(machine::Launch::Clock::time_point::max());
  EXPECT_EQ(rig.launch->failure(), machine::Failure::none) << Chain(seed, 0).text();
  std::vector<uint32_t> results(words.begin(), words.end());
  for (uint64_t byte = 0; byte < data.size; ++byte)
    results.push_back(definedness.first_undefined(data, byte, byte + 1) - byte);
  results.push_back(rig.findings.all.size());
  return results;
}

TEST(NativeProperty, ChainsGiveWhatTheirHandlersGive) {
  if (!machine::has_wide_vectors()) GTEST_SKIP() << "this processor gets no native code";
  const bool has_avx512 = machine::has_widest_vectors();
  for (uint32_t seed = 0; seed < with_effort(1200); ++seed) {
    machine::may_use_widest_vectors() = has_avx512 && seed % 2 == 0;
    const std::vector<uint32_t> native = results_of(seed, true);
    machine::may_use_widest_vectors() = has_avx512;
    ASSERT_EQ(native, results_of(seed, false)) << "seed " << seed << '\n' << Chain(seed, 0).text();
  }
}

}  // namespace
}  // namespace warpcheck
