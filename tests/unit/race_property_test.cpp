// Grows random kernels a step at a time. After each step the race detector, with its fast paths and without,
// must find races on the same words as the PTX memory model does, apart from what race_departures.hpp allows.
// A step that races is taken back, so the kernels grow long and stay nearly correct.
#include "race_departures.hpp"
#include "rig.hpp"

namespace warpcheck {
namespace {

using race_model::Locations;
using Step = std::vector<std::string>;  // Instructions, each of which gets a line number of its own.
using std::to_string;

enum class Shortcuts : uint8_t { all, no_input_logs, none };

struct Detected {
  Locations racing;
  std::set<std::pair<int, int>> reported_lines;  // The lower of each pair comes first.
};

// Runs two blocks of two warps, with a shared array `near` and a global one at %far.
Detected run(const std::vector<Step>& steps, uint64_t seed, Shortcuts shortcuts,
             race_model::Tracer* tracer = nullptr) {
  Rig rig({.checks_init = false, .seed = seed});
  if (tracer != nullptr) rig.machine.observers.push_back(tracer);
  const uint64_t far = rig.allocate(1 << 16).address;
  Detected detected;
  detect::RaceOptions& options = rig.data_races().options();
  options.logs_inputs = shortcuts == Shortcuts::all;
  options.takes_shortcuts = shortcuts != Shortcuts::none;
  options.excuses_unread_stores = false;
  options.on_racing_word = [&](const machine::Access& access, uint64_t offset) {
    detected.racing.insert(race_model::location_of(access, offset));
  };
  Step lines;
  for (const Step& step : steps) lines.insert(lines.end(), step.begin(), step.end());
  rig.run(kernel_of(".shared .align 16 .b8 near[4096]; .reg .b64 %far; mov.u64 %far, " + to_string(far) + ';',
                    lines),
          race_model::kBlocks, race_model::kBlockSize);
  for (const report::Finding& finding : rig.findings.all) {
    EXPECT_EQ(finding.kind, report::Kind::data_race) << finding.message;
    detected.reported_lines.insert(
        std::minmax(finding.stack.at(0).line, finding.related.at(0).stack.at(0).line));
  }
  EXPECT_EQ(detected.racing.empty(), detected.reported_lines.empty());
  return detected;
}

Locations difference(const Locations& first, const Locations& second) {
  Locations rest;
  std::ranges::set_difference(first, second, std::inserter(rest, rest.end()));
  return rest;
}

struct Verdicts {
  Locations by_ptx;
  Locations by_detector;
};

// Checks the detector against the model on one kernel.
Verdicts compare(const std::vector<Step>& steps, uint64_t seed) {
  race_model::Tracer tracer;
  const Detected quickly = run(steps, seed, Shortcuts::all, &tracer);
  const Detected unlogged = run(steps, seed, Shortcuts::no_input_logs);
  EXPECT_EQ(quickly.reported_lines, unlogged.reported_lines);
  const Locations by_ptx = race_model::PtxModel(tracer.trace).racing_locations();
  // The tracer keeps ops from forming habits.
  const Detected untraced = run(steps, seed, Shortcuts::all);
  for (const Locations& found :
       {quickly.racing, unlogged.racing, untraced.racing, run(steps, seed, Shortcuts::none).racing}) {
    if (found == by_ptx) continue;
    EXPECT_EQ(difference(race_model::RequiredRaces(tracer.trace).racing_locations(), found), Locations())
        << "missed";
    EXPECT_EQ(difference(found, race_model::PermittedRaces(tracer.trace).racing_locations()), Locations())
        << "invented";
  }
  return {by_ptx, quickly.racing};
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
              "and.b32 %i, %g, 31;", "shr.u32 %i, %g, 4;", "mov.u32 %i, 31;", "xor.b32 %i, %g, 16;",
              "shl.b32 %i, %g, 1;", "mad.lo.u32 %i, %g, 2, 1;", "mul.lo.u32 %i, %g, 37; and.b32 %i, %i, 255;",
              "and.b32 %i, %g, -8; add.u32 %i, %i, %g;", "shr.u32 %i, %g, 1;"});
    const uint32_t size = below(3) != 0 ? usual_size_ : among({1, 2, 4, 8, 16});
    const std::string action =
        size == 4 && below(4) == 0
            ? pick({"red.gpu.add.u32 [%a], 1;", "red.gpu.add.u32 [%a], 1;", "red.cta.add.u32 [%a], 1;",
                    "atom.gpu.add.u32 %v, [%a], 1; add.u32 %sum, %sum, %v;"})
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
    // Now and then a barrier and another thread come between the fence and the flag, or the flag is the data.
    const bool is_relayed = below(6) == 0;
    const std::string last =
        below(6) == 0 ? flag + "@%p " + move_of(below(2) == 0, "", 4, "%a") : data_access();
    return {from + data_access(),
            from + fence(),
            is_relayed ? "bar.sync 0;" : "",
            (is_relayed ? actor() : from) + flag + flag_write(),
            to + flag + flag_read(),
            to + fence(),
            to + last};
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
  uint32_t clean = 0;
  uint32_t racy = 0;
  uint32_t departing = 0;
  for (uint32_t seed = 0; seed < kernels; ++seed) {
    Generator generator(seed);
    std::vector<Step> steps;
    for (int attempt = 0; attempt < steps_in_each; ++attempt) {
      steps.push_back((generator.*next_step)());
      const auto [by_ptx, by_detector] = compare(steps, seed % 3);
      ASSERT_FALSE(testing::Test::HasFailure()) << "seed " << seed << testing::PrintToString(steps);
      ++(by_ptx.empty() ? clean : racy);
      departing += by_ptx != by_detector ? 1 : 0;
      if (!by_ptx.empty() || !by_detector.empty()) steps.pop_back();
    }
  }
  EXPECT_GT(std::min(clean, racy), (clean + racy) / 10) << "the kernels are too one-sided to show much";
  EXPECT_LT(departing, (clean + racy) / 20) << "the detector should seldom depart from PTX";
}

TEST(RaceProperty, CrowdsRaceWherePtxSays) { expect_agreement(&Generator::crowd_step, with_effort(60), 10); }

TEST(RaceProperty, HandoversRaceWherePtxSays) {
  expect_agreement(&Generator::handover_step, with_effort(100), 10);
}

// Below, each departure has a kernel that needs it, so that none is allowed without cause. With seed 0,
// threads run in the order of their numbers, and those from 64 on are in the second block.
std::string by(int thread, const std::string& instruction) {
  return "setp.eq.u32 %p, %g, " + to_string(thread) + "; @%p " + instruction + "; add.u32 %sum, %sum, %v;";
}

// How many words race by PTX, and how many the detector reports. The data is at %far, and the flag after it.
std::pair<int, int> counts_for(const Step& kernel) {
  const auto [by_ptx, by_detector] = compare({kernel}, 0);
  return {by_ptx.size(), by_detector.size()};
}

constexpr std::pair kAccepted{1, 0};
constexpr std::pair kFalseAlarm{0, 1};
constexpr const char* kWriteData = "st.u32 [%far], 1";
constexpr const char* kReadData = "ld.u32 %v, [%far]";
constexpr const char* kFence = "fence.acq_rel.gpu";
constexpr const char* kRelease = "st.release.gpu.u32 [%far+4], 1";
constexpr const char* kAcquire = "ld.acquire.gpu.u32 %v, [%far+4]";
constexpr const char* kStoreFlag = "st.relaxed.gpu.u32 [%far+4], 1";
constexpr const char* kLoadFlag = "ld.relaxed.gpu.u32 %v, [%far+4]";
constexpr const char* kBumpFlag = "red.relaxed.gpu.add.u32 [%far+4], 1";

TEST(RaceDeparture, FenceThroughBarrier) {
  EXPECT_EQ(counts_for({by(0, kWriteData), by(0, kFence), "bar.sync 0;", by(1, kStoreFlag), by(64, kAcquire),
                        by(64, kReadData)}),
            kAccepted);
}

TEST(RaceDeparture, ObservedAtomicWrite) {
  EXPECT_EQ(
      counts_for({by(0, kStoreFlag), by(32, kLoadFlag), by(64, kBumpFlag), by(64, "ld.u32 %v, [%far+4]")}),
      kAccepted);
}

TEST(RaceDeparture, OverwriteAfterFlag) {
  EXPECT_EQ(
      counts_for({by(0, kReadData), "bar.sync 0;", by(0, kStoreFlag), by(64, kLoadFlag), by(64, kWriteData)}),
      kAccepted);
}

TEST(RaceDeparture, ReplacedAtomic) {
  EXPECT_EQ(counts_for({by(0, kBumpFlag), by(64, "atom.relaxed.gpu.add.u32 %v, [%far+4], 1"),
                        by(96, "red.relaxed.cta.add.u32 [%far+4], 1")}),
            kAccepted);
}

TEST(RaceDeparture, ReleaseSequenceFollowedTooFar) {
  EXPECT_EQ(counts_for({by(0, kWriteData), by(0, kRelease), by(32, kBumpFlag), by(32, kStoreFlag),
                        by(64, kAcquire), by(64, kReadData)}),
            kAccepted);
}

TEST(RaceDeparture, PatternOfTwoAccesses) {
  EXPECT_EQ(counts_for({by(0, kWriteData), by(0, kRelease), by(1, kBumpFlag), by(0, kStoreFlag),
                        by(64, kAcquire), by(64, kReadData)}),
            kFalseAlarm);
}

TEST(RaceDeparture, AcquireIsCheckedBeforeItAcquires) {
  EXPECT_EQ(counts_for({by(0, "st.u32 [%far+4], 2"), by(0, kRelease), by(64, kAcquire)}), kFalseAlarm);
}

// The flag races by PTX too. The data is the false alarm.
TEST(RaceDeparture, BlockScopeFlagThroughWiderUpdate) {
  EXPECT_EQ(counts_for({by(0, kWriteData), by(0, kFence), by(0, "st.relaxed.cta.u32 [%far+4], 1"),
                        by(32, kBumpFlag), by(64, kAcquire), by(64, kReadData)}),
            std::pair(1, 2));
}

// The last write may overwrite what thread 0 read, but it still races with the update.
TEST(RaceProperty, AnExcusedConflictHidesNoOther) {
  EXPECT_EQ(counts_for({by(0, kReadData), "bar.sync 0;", by(0, "red.add.u32 [%far], 1"), by(0, kStoreFlag),
                        by(64, kLoadFlag), by(64, kWriteData)}),
            std::pair(1, 1));
}

TEST(RaceProperty, APollerMayResetTheFlagThatItSaw) {
  EXPECT_EQ(counts_for({by(0, kLoadFlag), by(1, kBumpFlag), by(0, kLoadFlag), by(0, "st.u32 [%far+4], 0"),
                        by(0, "ld.u32 %v, [%far+4]")}),
            std::pair(0, 0));
}

TEST(RaceProperty, APollerMayRereadTheFlagThatItSaw) {
  const std::string reread = by(64, "ld.u32 %v, [%far+4]");
  EXPECT_EQ(counts_for({by(0, kStoreFlag), by(64, kLoadFlag), reread, reread}), std::pair(0, 0));
}

// Lane 0 shares its word with lane 1, which starts a run of neighbours.
TEST(RaceProperty, LanesThatStoreOneValueGetOnlyAWarning) {
  for (const auto& [value, severity] :
       {std::pair("%i", report::Severity::warning), std::pair("%t", report::Severity::error)}) {
    Rig rig;
    rig.data_races().options().excuses_unread_stores = false;
    const std::string address = to_string(rig.allocate(256).address);
    rig.run(kernel_of("", {"max.u32 %i, %t, 1; mad.wide.u32 %a, %i, 4, " + address +
                           "; st.global.u32 [%a], " + value + ';'}),
            1, machine::kWarpSize);
    ASSERT_EQ(rig.findings.all.size(), 1);
    EXPECT_EQ(rig.findings.all[0].severity, severity);
  }
}

TEST(RaceProperty, AReductionAcquiresNothing) {
  EXPECT_EQ(
      counts_for({by(0, kWriteData), by(0, kRelease), by(64, kBumpFlag), by(64, kFence), by(64, kReadData)}),
      std::pair(1, 1));
}

}  // namespace
}  // namespace warpcheck
