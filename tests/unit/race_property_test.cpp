// Grows random kernels a step at a time. After each, the race detector, with its shortcuts and without, must
// agree with a naive model. A step that races is taken back, so kernels grow long and stay nearly correct.
#include <random>

#include <gtest/gtest.h>

#include "detect/checker.hpp"
#include "race_model.hpp"

namespace warpcheck {
namespace {

using race_model::LinePair;
using Step = std::vector<std::string>;  // Instructions, each of which gets a line number of its own.
using std::to_string;

struct RacingLines : report::Sink {
  Ticket record(const report::Finding& finding) override {
    EXPECT_EQ(finding.kind, report::Kind::data_race) << finding.message;
    pairs.insert(std::minmax(finding.stack.at(0).line, finding.related.at(0).stack.at(0).line));
    return 0;
  }
  void record_provisional(const report::Finding& /*finding*/) override {}
  void repeat(Ticket /*ticket*/, uint64_t /*count*/) override {}

  std::set<LinePair> pairs;
};

// Two blocks of two warps. %t is a thread's number in its block, and %g in the grid.
std::string kernel_of(const std::vector<Step>& steps) {
  std::string text = R"(.version 8.0
.target sm_80
.address_size 64
.file 1 "random.cu"
.global .align 16 .b8 far[4096];
.entry random() {
.shared .align 16 .b8 near[4096];
.reg .b32 %t, %g, %i, %v, %w, %x, %y, %sum; .reg .b64 %a, %base; .reg .pred %p;
mov.u32 %t, %tid.x; mov.u32 %g, %ctaid.x; mad.lo.u32 %g, %g, 64, %t; mov.u32 %sum, 0;
)";
  int line = 0;
  for (const Step& step : steps) {
    for (const std::string& instruction : step)
      text += ".loc 1 " + to_string(++line) + " 0\n" + instruction + '\n';
  }
  return text + "ret;\n}\n";
}

std::set<LinePair> run(const std::string& text, uint64_t seed, race_model::Model* model) {
  machine::Machine machine(1 << 20, 1);
  machine.seed = seed;
  RacingLines found;
  detect::Checker checker(machine, {.checks_init = false}, found, {});
  if (model != nullptr) {
    machine.observers.push_back(model);
  } else if (checker.data_races) {
    checker.data_races->forbid_shortcuts();
  }
  machine::Program program({std::make_shared<ptx::Module>(text)}, machine.memory, {});
  machine::Launch launch(machine, program.kernel(program.resolve("random")), {.grid = {2}, .block = {64}});
  EXPECT_EQ(launch.advance(machine::Launch::Clock::time_point::max()), machine::Launch::Progress::finished);
  return found.pairs;
}

class Generator {
 public:
  explicit Generator(uint32_t seed) : random_(seed) {}

  // Whole warps in patterns, which only barriers order.
  Step crowd_step() {
    if (below(4) == 0) return {pick({"bar.sync 0;", "bar.warp.sync -1;"})};
    const std::string who =
        pick({"setp.ge.u32 %p, %g, 0;", "setp.ge.u32 %p, %g, 0;", "setp.lt.u32 %p, %g, 64;",
              "setp.lt.u32 %p, %g, 32;", "setp.lt.u32 %p, %t, 7;", "setp.eq.u32 %p, %g, 31;"});
    const std::string index =
        pick({"mov.u32 %i, %g;", "mov.u32 %i, %g;", "mov.u32 %i, %g;", "mov.u32 %i, %t;",
              "add.u32 %i, %g, 1;", "add.u32 %i, %g, 4;", "xor.b32 %i, %g, 1;", "xor.b32 %i, %g, 32;",
              "and.b32 %i, %g, 31;", "shr.u32 %i, %g, 4;", "mov.u32 %i, 31;", "xor.b32 %i, %g, 16;"});
    const std::string size = below(3) != 0 ? usual_size_ : pick({"1", "2", "4", "8", "16"});
    const std::string type = size == "1"   ? "u8"
                             : size == "2" ? "u16"
                             : size == "4" ? "u32"
                             : size == "8" ? "v2.u32"
                                           : "v4.u32";
    const std::string values = size == "8" ? "{%v, %w}" : size == "16" ? "{%v, %w, %x, %y}" : "%v";
    const std::string action = size == "4" && below(4) == 0
                                   ? "red." + pick({"gpu", "gpu", "cta"}) + ".add.u32 [%a], 1;"
                               : below(2) == 0 ? "ld." + type + ' ' + values + ", [%a];"
                                               : "st." + type + " [%a], " + values + ';';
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
        "mov.u32 %i, " + pick({"8", "9"}) + ';' + address(below(4) == 0 ? space_ : "global", "4");
    return {from + data_access(),    from + fence(), from + flag + flag_write(),
            to + flag + flag_read(), to + fence(),   to + data_access()};
  }

 private:
  uint32_t below(uint32_t limit) { return random_() % limit; }
  std::string pick(std::initializer_list<const char*> choices) {
    return choices.begin()[below(choices.size())];
  }

  static std::string address(const std::string& space, const std::string& size) {
    return "cvta." + space + ".u64 %base, " + (space == "shared" ? "near" : "far") +
           "; mad.wide.u32 %a, %i, " + size + ", %base;";
  }

  std::string actor() { return "setp.eq.u32 %p, %g, " + pick({"0", "1", "2", "32", "64", "65", "96"}) + ';'; }
  std::string scope() { return pick({".gpu", ".gpu", ".sys", ".cta"}); }
  std::string fence() { return below(3) == 0 ? "" : "@%p fence.acq_rel" + scope() + ';'; }

  std::string data_access() {
    return "mov.u32 %i, " + pick({"0", "0", "1"}) + ';' + address(space_, "4") + "@%p " +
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

  std::mt19937 random_;
  std::string space_ = pick({"shared", "global"});
  std::string usual_size_ = pick({"1", "2", "4", "4", "4", "8", "16"});
  int barriers_ = 0;
};

void expect_agreement(Step (Generator::*next_step)(), uint32_t kernels, int steps_in_each) {
  if (const char* factor = std::getenv("WARPCHECK_TEST_EFFORT")) kernels *= std::stoi(factor);
  std::array<uint32_t, 2> verdicts{};
  for (uint32_t seed = 0; seed < kernels; ++seed) {
    Generator generator(seed);
    std::vector<Step> steps;
    for (int attempt = 0; attempt < steps_in_each; ++attempt) {
      steps.push_back((generator.*next_step)());
      const std::string text = kernel_of(steps);
      race_model::Model model;
      for (const std::set<LinePair>& found : {run(text, seed % 3, &model), run(text, seed % 3, nullptr)}) {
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

TEST(RaceProperty, CrowdsAgreeWithTheNaiveModel) { expect_agreement(&Generator::crowd_step, 40, 10); }

TEST(RaceProperty, HandoversAgreeWithTheNaiveModel) { expect_agreement(&Generator::handover_step, 150, 10); }

}  // namespace
}  // namespace warpcheck
