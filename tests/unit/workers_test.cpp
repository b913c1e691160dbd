// Several workers must compute and find what one does.
#include "rig.hpp"

namespace warpcheck {
namespace {

using std::to_string;

constexpr uint32_t kThreads = 64;

std::string word_of(const machine::Region& array, const std::string& index, int size = 4) {
  return "mad.wide.u32 %a, " + index + ", " + to_string(size) + ", " + to_string(array.address) + ';';
}

std::vector<uint32_t> words_in(const machine::Region& array) {
  const auto* words = reinterpret_cast<const uint32_t*>(array.data);
  return {words, words + array.size / 4};
}

// Bins that all threads share take one kind of update each. A thread's own word takes anything in any order.
std::vector<std::vector<uint32_t>> results_of_updates(uint32_t seed, unsigned workers) {
  constexpr uint32_t kBlocks = 97;
  Rig rig({.threads = workers, .seed = seed % 2});
  Dice dice(seed);
  const auto kind = [&] {
    return dice.pick({"add.u32", "min.s32", "max.u32", "and.b32", "or.b32", "xor.b32"});
  };
  std::vector arrays{&rig.allocate(uint64_t{kBlocks} * kThreads * 4)};
  std::vector<std::string> lines;
  for (int step = 0; step < 24; ++step) {
    const std::string value = "mad.lo.u32 %v, %g, " + to_string(dice.below(~0U)) + ", %sum;";
    if (dice.below(2) == 0) {
      const uint32_t bins = dice.among({1U, 251U, 9973U});
      const bool is_wide = dice.below(4) == 0;
      arrays.push_back(&rig.allocate(uint64_t{bins} * 8));
      lines.push_back(value + "rem.u32 %i, %v, " + to_string(bins) + ';' +
                      word_of(*arrays.back(), "%i", is_wide ? 8 : 4) +
                      (is_wide ? "cvt.u64.u32 %base, %v; red.global.add.u64 [%a], %base;"
                               : "red." + kind() + " [%a], %v;"));
    } else {
      const std::string other =
          dice.pick({"ld.u32 %sum, [%a];", "st.u32 [%a], %v;", "atom.add.u32 %sum, [%a], %v;"});
      lines.push_back(value + word_of(*arrays[0], "%g") +
                      (dice.below(3) == 0 ? other : "red." + kind() + " [%a], %v;"));
    }
  }
  rig.run(kernel_of("", lines), kBlocks, kThreads, seed % 3 == 0);
  EXPECT_EQ(rig.findings.all.size(), 0);
  std::vector<std::vector<uint32_t>> results;
  std::ranges::transform(arrays, std::back_inserter(results),
                         [](const auto* array) { return words_in(*array); });
  return results;
}

TEST(Workers, AtomicUpdatesGiveWhatTheyDoWithOneWorker) {
  for (uint32_t seed = 0; seed < with_effort(8); ++seed)
    ASSERT_TRUE(results_of_updates(seed, 4) == results_of_updates(seed, 1)) << "seed " << seed;
}

TEST(Workers, EachBlockRunsOnce) {
  for (const uint32_t blocks : {2U, 61U, 20011U}) {
    Rig rig({.threads = 5, .seed = blocks % 3});
    const machine::Region& visits = rig.allocate(uint64_t{blocks} * 4);
    rig.run(kernel_of("", {word_of(visits, "%g") + "ld.u32 %v, [%a]; add.u32 %v, %v, 1; st.u32 [%a], %v;"}),
            blocks, 1, true);
    EXPECT_TRUE(words_in(visits) == std::vector<uint32_t>(blocks, 1)) << blocks;
  }
}

TEST(Workers, LateBlocksCanWaitForTheCountOfAll) {
  constexpr uint32_t kBlocks = 5003;
  Rig rig({.threads = 4});
  const machine::Region& count = rig.allocate(4);
  rig.run(kernel_of("", {word_of(count, "0") + "red.add.u32 [%a], 1; setp.lt.u32 %p, %g, 4500; @%p ret;",
                         "again: ld.volatile.u32 %v, [%a]; setp.ne.u32 %p, %v, 5003; @%p bra again;"}),
          kBlocks, 1);
  EXPECT_EQ(words_in(count)[0], kBlocks);
}

TEST(Workers, AStallIsProvedHoweverShortTheSlices) {
  using machine::Launch;
  Rig rig({.threads = 3});
  rig.start(kernel_of("", {word_of(rig.allocate(4), "0") +
                           "again: ld.volatile.u32 %v, [%a]; setp.eq.u32 %p, %v, 0; @%p bra again;"}),
            9, kThreads);
  Launch::Progress progress = Launch::Progress::paused;
  for (int slice = 0; slice < 100'000 && progress == Launch::Progress::paused; ++slice)
    progress = rig.launch->advance(Launch::Clock::now());
  EXPECT_EQ(progress, Launch::Progress::stalled);
}

// Only one block reads the word, long before the last block writes it.
TEST(Workers, AWriteMeetsAnEarlierReadByAnyWorker) {
  constexpr uint32_t kBlocks = 1009;
  for (uint32_t reader = 0; reader < kBlocks; reader += 144) {
    Rig rig({.threads = 4});
    const machine::Region& input = rig.allocate(uint64_t{kBlocks} * kThreads * 4);
    rig.run(kernel_of("", {word_of(input, "%g") + "ld.u32 %v, [%a];",
                           "setp.eq.u32 %p, %g, " + to_string((kBlocks - 1) * kThreads) + ';' +
                               word_of(input, to_string(reader * kThreads)) + "@%p st.u32 [%a], 1;"}),
            kBlocks, kThreads);
    EXPECT_EQ(rig.findings.all.size(), reader == kBlocks - 1 ? 0 : 1) << reader;
  }
}

// The write closes the logs while the other workers are adding to them. Each word has one read and one write.
TEST(Workers, NoReadIsLostWhenTheFirstWriteComes) {
  constexpr uint32_t kBlocks = 512;
  constexpr uint32_t kWords = kBlocks * kThreads;
  for (uint32_t writer = 0; writer < with_effort(8); ++writer) {
    Rig rig({.threads = 4});
    const machine::Region& input = rig.allocate(uint64_t{kWords} * 4);
    std::mutex mutex;
    std::set<uint64_t> racing;
    rig.data_races().options().on_racing_word = [&](const machine::Access& /*access*/, uint64_t offset) {
      const std::lock_guard lock(mutex);
      racing.insert(offset);
    };
    const uint32_t first_thread = (200 + writer % 100) * kThreads;
    rig.run(kernel_of(
                "", {word_of(input, "%g") + "ld.u32 %v, [%a];",
                     "sub.u32 %i, %g, %t; setp.ne.u32 %p, %i, " + to_string(first_thread) + "; @%p bra END;",
                     "mov.u32 %w, %t; NEXT: " + word_of(input, "%w") + "st.u32 [%a], 1;",
                     "add.u32 %w, %w, " + to_string(kThreads) + "; setp.lt.u32 %p, %w, " + to_string(kWords) +
                         "; @%p bra NEXT; END:"}),
            kBlocks, kThreads);
    EXPECT_EQ(racing.size(), kWords - kThreads) << writer;
  }
}

}  // namespace
}  // namespace warpcheck
