// Random loops move their accesses about in regular ways. Habits, logs and precedents must leave the memory,
// the findings and the racing words just as they are with no shortcut at all.
#include "rig.hpp"

namespace warpcheck {
namespace {

using std::to_string;

constexpr uint32_t kArraySize = 16384;
constexpr uint32_t kTableSize = 2048;  // Too small to have a log.

struct Result {
  std::vector<std::byte> memory;
  std::set<std::pair<report::Kind, int>> faults;  // Other than races, with their lines.
  std::set<std::pair<uint64_t, uint64_t>> racing_words;
  size_t races = 0;
};

class Loop : Dice {
 public:
  explicit Loop(uint32_t seed) : Dice(seed) {}

  // The turn is in %turn, and the arrays' addresses are in %one, %two, %fresh and %table.
  std::vector<std::string> lines() {
    std::vector<std::string> all{
        "mov.u32 %turn, 0; mov.u32 %v, %g; mov.u32 %w, 1; mov.u32 %x, 2; mov.u32 %y, 3;"};
    if (below(2) == 0) all.push_back(filling_of_shared());
    all.emplace_back("TURN:");
    for (uint32_t count = 1 + below(4); count-- != 0;) {
      all.push_back(access());
      all.push_back(pick({"", "", "bar.sync 0;", "bar.sync 0;", "bar.warp.sync -1;", usual_barrier_.c_str(),
                          "setp.ne.u32 %p, %turn, 5; @%p bar.sync 0;"}));
    }
    all.push_back("add.u32 %turn, %turn, 1; setp.lt.u32 %p, %turn, " + pick({"2", "7", "12"}) +
                  "; @%p bra TURN;");
    if (below(2) == 0) all.push_back(access());
    all.emplace_back("setp.eq.u32 %p, %sum, 77; @%p add.u32 %sum, %sum, 1;");
    all.emplace_back("mad.wide.u32 %a, %g, 4, %sums; st.global.u32 [%a], %sum;");
    return all;
  }

 private:
  static std::string filling_of_shared() {
    return "shl.b32 %i, %t, 2; FILL: mov.u32 %near, array; add.u32 %near, %near, %i; st.shared.u32 [%near], "
           "%i; add.u32 %i, %i, 256; setp.lt.u32 %p, %i, " +
           to_string(kArraySize) + "; @%p bra FILL; bar.sync 0;";
  }

  std::string index() {
    if (below(2) == 0 && !last_index_.empty()) return last_index_;
    const std::string lanes =
        pick({"mov.u32 %i, %g;", "mov.u32 %i, %g;", "mov.u32 %i, %t;", "add.u32 %i, %g, 3;", "mov.u32 %i, 5;",
              "shr.u32 %i, %g, 4;", "and.b32 %i, %g, 15;", "xor.b32 %i, %g, 32;", "xor.b32 %i, %g, 5;",
              "mul.lo.u32 %i, %g, 13;", "and.b32 %i, %g, -8; add.u32 %i, %i, %g;", "sub.u32 %i, 400, %g;",
              "xor.b32 %i, %g, %turn;"});
    return last_index_ = lanes + "mad.lo.s32 %i, %turn, " +
                         pick({"0", "0", "1", "1", "32", "192", "192", "-1"}) + ", %i;" +
                         pick({"", "", "", "setp.eq.u32 %p, %turn, 6; @%p add.u32 %i, %i, 64;"});
  }

  std::string access() {
    const bool is_store = below(5) < 2;
    const uint32_t size = below(4) != 0 ? usual_size_ : among({1U, 2U, 4U, 8U, 16U});
    const std::string array = below(3) != 0 ? usual_array_ : any_array();
    const std::string scale = ", %i, " + to_string(size) + ", ";
    std::string text = index();
    if (array == "narrow") {
      text += "mov.u32 %near, array; mad.lo.s32 %near" + scale + "%near;" +
              move_of(is_store, ".shared", size, "%near");
    } else if (array == "generic") {
      text += "cvta.shared.u64 %base, array; mad.wide.s32 %a" + scale + "%base;" +
              move_of(is_store, "", size, "%a");
    } else {
      text += "mad.wide.s32 %a" + scale + array + ';' +
              move_of(is_store, !is_store && below(8) == 0 ? ".global.nc" : ".global", size, "%a");
    }
    return text + (is_store ? "" : "mad.lo.u32 %sum, %sum, 3, %v; add.u32 %sum, %sum, %y;");
  }

  std::string any_array() {
    return pick({"narrow", "narrow", "generic", "%one", "%two", "%fresh", "%table"});
  }

  std::string usual_array_ = any_array();
  std::string usual_barrier_ = pick({"", "bar.sync 0;"});
  uint32_t usual_size_ = among({1U, 2U, 4U, 4U, 4U, 8U, 16U});
  std::string last_index_;
};

Result run_loop(uint32_t seed, bool takes_shortcuts, unsigned workers = 1) {
  Rig rig({.threads = workers, .seed = seed % 3});
  Result result;
  std::mutex mutex;
  detect::RaceOptions& options = rig.data_races().options();
  options.takes_shortcuts = takes_shortcuts;
  options.is_strict = true;
  options.on_racing_word = [&](const machine::Access& access, uint64_t offset) {
    const std::lock_guard lock(mutex);
    result.racing_words.emplace(access.region->address, offset);
  };
  if (!takes_shortcuts) rig.machine.accesses_before_habit = 0;
  std::string variables =
      ".shared .align 16 .b8 array[" + to_string(kArraySize) + "]; .reg .b32 %turn, %near;";
  std::vector<const machine::Region*> arrays;
  for (const std::string name : {"%one", "%two", "%fresh", "%table", "%sums"}) {
    const machine::Region& array =
        rig.allocate(name == "%table" ? kTableSize : kArraySize,
                     name == "%fresh" ? machine::MemoryKind::device : machine::MemoryKind::variable);
    for (uint32_t byte = 0; byte < array.size; ++byte)
      array.data[byte] = static_cast<std::byte>(byte * 37 >> 2);
    variables.append(".reg .b64 " + name)
        .append("; mov.u64 " + name)
        .append(", " + to_string(array.address) + ';');
    arrays.push_back(&array);
  }
  rig.run(kernel_of(variables, Loop(seed).lines()), 3, 64);
  for (const machine::Region* array : arrays)
    result.memory.insert(result.memory.end(), array->data, array->data + array->size);
  for (const report::Finding& finding : rig.findings.all) {
    if (finding.kind == report::Kind::data_race) {
      ++result.races;
    } else {
      result.faults.emplace(finding.kind, finding.stack.at(0).line);
    }
  }
  return result;
}

TEST(HabitProperty, ShortcutsChangeNoResultAndNoFinding) {
  const uint32_t loops = with_effort(600);
  uint32_t racy = 0;
  uint32_t faulty = 0;
  for (uint32_t seed = 0; seed < loops; ++seed) {
    const Result plain = run_loop(seed, false);
    const Result quick = run_loop(seed, true);
    const std::string loop = "seed " + to_string(seed) + testing::PrintToString(Loop(seed).lines());
    ASSERT_TRUE(quick.memory == plain.memory) << loop;
    ASSERT_EQ(quick.faults, plain.faults) << loop;
    ASSERT_EQ(quick.races, plain.races) << loop;
    ASSERT_EQ(quick.racing_words, plain.racing_words) << loop;
    racy += plain.races != 0 ? 1 : 0;
    faulty += plain.faults.empty() ? 0 : 1;
  }
  for (const uint32_t count : {racy, loops - racy, faulty, loops - faulty})
    EXPECT_GT(count, loops / 5) << "the loops are too one-sided to show much";
}

// With several workers, habits take locks.
TEST(HabitProperty, SeveralWorkersFindARaceWhereOneDoes) {
  for (uint32_t seed = 0; seed < with_effort(200); ++seed) {
    const Result plain = run_loop(seed, false);
    const Result quick = run_loop(seed, true, 2);
    ASSERT_EQ(quick.races != 0, plain.races != 0) << "seed " << seed;
    ASSERT_TRUE(plain.races != 0 || quick.memory == plain.memory) << "seed " << seed;
  }
}

}  // namespace
}  // namespace warpcheck
