// Grows random kernels a step at a time. After each, the race detector, with its shortcuts and without, must
// agree with a naive model. A step that races is taken back, so kernels grow long and stay nearly correct.
#include "race_model.hpp"
#include "rig.hpp"

namespace warpcheck {
namespace {

using race_model::LinePair;
using Step = std::vector<std::string>;  // Instructions, each of which gets a line number of its own.
using std::to_string;

enum class Shortcuts : uint8_t { all, no_input_logs, none };

// Two blocks of two warps, with a shared array `near` and a global one at %far.
std::set<LinePair> run(const std::vector<Step>& steps, uint64_t seed, Shortcuts shortcuts,
                       race_model::Model* model = nullptr) {
  Rig rig({.checks_init = false, .seed = seed});
  if (model != nullptr) rig.machine.observers.push_back(model);
  if (shortcuts == Shortcuts::no_input_logs) rig.data_races().forbid_input_logs();
  if (shortcuts == Shortcuts::none) rig.data_races().forbid_shortcuts();
  Step lines;
  for (const Step& step : steps) lines.insert(lines.end(), step.begin(), step.end());
  rig.run(kernel_of(".shared .align 16 .b8 near[4096]; .reg .b64 %far; mov.u64 %far, " +
                        to_string(rig.allocate(1 << 16).address) + ';',
                    lines),
          2, 64);
  std::set<LinePair> pairs;
  for (const report::Finding& finding : rig.findings.all) {
    EXPECT_EQ(finding.kind, report::Kind::data_race) << finding.message;
    pairs.insert(std::minmax(finding.stack.at(0).line, finding.related.at(0).stack.at(0).line));
  }
  return pairs;
}

class Generator : Dice {
 public:
  explicit Generator(uint32_t seed) : Dice(seed) {}

  // Whole warps in patterns, which only barriers order.
  Step crowd_step() {
    if (below(4) == 0) return {pick({"bar.sync 0;", "bar.warp.sync -1;"})};
    const std::string who =
        pick({"setp.ge.u32 %p, %g, 0;", "setp.ge.u32 %p, %g, 0;", "setp.lt.u32 %p, %g, 64;",
              "setp.lt.u32 %p, %g, 32;", "setp.lt.u32 %p, %t, 7;", "setp.eq.u32 %p, %g, 31;",
              "setp.ge.u32 %p, %g, 96;"});
    const std::string index =
        pick({"mov.u32 %i, %g;", "mov.u32 %i, %g;", "mov.u32 %i, %g;", "mov.u32 %i, %t;",
              "add.u32 %i, %g, 1;", "add.u32 %i, %g, 4;", "xor.b32 %i, %g, 1;", "xor.b32 %i, %g, 32;",
              "and.b32 %i, %g, 31;", "shr.u32 %i, %g, 4;", "mov.u32 %i, 31;", "xor.b32 %i, %g, 16;"});
    const uint32_t size = below(3) != 0 ? usual_size_ : among({1, 2, 4, 8, 16});
    const std::string action = size == 4 && below(4) == 0
                                   ? "red." + pick({"gpu", "gpu", "cta"}) + ".add.u32 [%a], 1;"
                                   : move_of(below(4) >= loads_in_four_, "", size, "%a");
    return {who + index + address(space_, size) + "@%p " + action};
  }

  // A few threads that hand data to each other, with a part of the recipe wrong now and then.
  Step handover_step() {
    const std::string from = actor();
    const std::string to = actor();
    switch (below(8)) {
      case 0:
        return {"and.b32 %i, %t, 31; mov.u32 %v, " + pick({"3", "5", "6", "7"}) +
                "; shr.u32 %i, %v, %i; and.b32 %i, %i, 1; setp.ne.u32 %p, %i, 0; @%p bar.warp.sync %v;"};
      case 1:
        return {named_barrier()};
      case 2:
      case 3:
        return {from + data_access()};
      default:
        break;
    }
    const std::string flag =
        "mov.u32 %i, " + pick({"8", "9"}) + ';' + address(below(4) == 0 ? space_ : "global", 4);
    return {from + data_access(),    from + fence(), from + flag + flag_write(),
            to + flag + flag_read(), to + fence(),   to + data_access()};
  }

 private:
  static std::string address(const std::string& space, uint32_t size) {
    return "cvta." + space + ".u64 %base, " + (space == "shared" ? "near" : "%far") +
           "; mad.wide.u32 %a, %i, " + to_string(size) + ", %base;";
  }

  std::string actor() { return "setp.eq.u32 %p, %g, " + pick({"0", "1", "2", "32", "64", "65", "96"}) + ';'; }
  std::string scope() { return pick({".gpu", ".gpu", ".sys", ".cta"}); }
  std::string fence() { return below(3) == 0 ? "" : "@%p fence.acq_rel" + scope() + ';'; }

  std::string data_access() {
    return "mov.u32 %i, " + pick({"0", "0", "1"}) + ';' + address(space_, 4) + "@%p " +
           pick({"ld.u32 %v, [%a];", "ld.u32 %v, [%a];", "st.u32 [%a], %g;", "st.u8 [%a+1], %g;",
                 "red.add.u32 [%a], 1;"});
  }

  std::string flag_write() {
    const std::string how = pick({".relaxed", ".release"}) + scope();
    return below(2) == 0 ? "@%p st" + how + ".u32 [%a], 1;" : "@%p red" + how + ".add.u32 [%a], 1;";
  }

  std::string flag_read() {
    const std::string read =
        below(2) == 0
            ? "ld" + pick({".relaxed", ".acquire"}) + scope() + ".u32 %v, [%a];"
            : "atom" + pick({".relaxed", ".acquire", ".acq_rel"}) + scope() + ".add.u32 %v, [%a], 1;";
    return "@%p " + read + "add.u32 %sum, %sum, %v;";
  }

  std::string named_barrier() {
    if (below(3) == 0 || barriers_ == 15) return pick({"bar.sync 0;", "bar.warp.sync -1;"});
    const std::string barrier = to_string(++barriers_) + ", 64;";
    return "setp." + pick({"lt", "ge"}) + ".u32 %p, %t, 32; @%p bar.arrive " + barrier + "@!%p bar.sync " +
           barrier;
  }

  std::string space_ = pick({"shared", "global"});
  uint32_t usual_size_ = among({1, 2, 4, 4, 4, 8, 16});
  uint32_t loads_in_four_ = among({2, 3});
  int barriers_ = 0;
};

void expect_agreement(Step (Generator::*next_step)(), uint32_t kernels, int steps_in_each) {
  std::array<uint32_t, 2> verdicts{};
  for (uint32_t seed = 0; seed < kernels; ++seed) {
    Generator generator(seed);
    std::vector<Step> steps;
    for (int attempt = 0; attempt < steps_in_each; ++attempt) {
      steps.push_back((generator.*next_step)());
      const std::string text = testing::PrintToString(steps);
      race_model::Model model;
      const std::set<LinePair> quickly = run(steps, seed % 3, Shortcuts::all, &model);
      ASSERT_EQ(quickly, run(steps, seed % 3, Shortcuts::no_input_logs)) << "seed " << seed << text;
      for (const std::set<LinePair>& found : {quickly, run(steps, seed % 3, Shortcuts::none)}) {
        ASSERT_TRUE(model.races.empty() || !found.empty())
            << "seed " << seed << testing::PrintToString(model.races) << text;
        ASSERT_TRUE(std::ranges::includes(model.doubtful, found))
            << "seed " << seed << testing::PrintToString(found) << text;
      }
      ++verdicts.at(model.races.empty() ? 0 : 1);
      if (!model.doubtful.empty()) steps.pop_back();
    }
  }
  EXPECT_GT(std::ranges::min(verdicts), kernels * steps_in_each / 10)
      << "the kernels are too one-sided to show much";
}

TEST(RaceProperty, CrowdsAgreeWithTheNaiveModel) {
  expect_agreement(&Generator::crowd_step, with_effort(60), 10);
}

TEST(RaceProperty, HandoversAgreeWithTheNaiveModel) {
  expect_agreement(&Generator::handover_step, with_effort(100), 10);
}

}  // namespace
}  // namespace warpcheck
