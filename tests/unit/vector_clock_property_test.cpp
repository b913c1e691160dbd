// Clocks are raised, copied and joined at random, beside maps that hold the same entries.
#include "detect/race/vector_clock.hpp"
#include "rig.hpp"

namespace warpcheck {
namespace {

struct ModelledClock {
  void raise(uint64_t key, uint32_t time) {
    clock.raise(key, time);
    entries[key] = std::max(entries[key], time);
  }
  void join(const ModelledClock& other) {
    clock.join(other.clock);
    for (const auto& [key, time] : other.entries) entries[key] = std::max(entries[key], time);
  }

  detect::VectorClock clock;
  std::map<uint64_t, uint32_t> entries;
};

TEST(VectorClockProperty, AgreesWithAMap) {
  for (uint32_t seed = 0; seed < with_effort(40); ++seed) {
    Dice dice(seed);
    const uint32_t key_count = dice.among({3U, 20U, 300U});
    // A search may turn a chain into a trie, so some runs make few.
    const uint32_t steps_between_searches = dice.among({1U, 10U, 500U});
    const uint32_t raises_in_hundred = dice.among({40U, 80U, 99U});
    const auto any_key = [&] { return uint64_t{dice.below(key_count)} * 0x1234567; };
    std::vector<ModelledClock> clocks(dice.among({2, 6}));
    for (uint32_t step = 1; step <= 1500; ++step) {
      ModelledClock& own = clocks[dice.below(clocks.size())];
      const ModelledClock& other = clocks[dice.below(clocks.size())];
      if (dice.below(100) < raises_in_hundred) {
        own.raise(any_key(), dice.below(step / 8 + 2));
      } else if (const uint32_t choice = dice.below(10); choice < 5) {
        own.join(other);
      } else {
        own = choice < 9 ? other : ModelledClock();
      }
      for (uint32_t search = 0; step % steps_between_searches == 0 && search < steps_between_searches;
           ++search) {
        const detect::VectorClock::Keys keys{any_key(), any_key(), any_key()};
        const uint32_t latest = std::max({own.entries[keys[0]], own.entries[keys[1]], own.entries[keys[2]]});
        ASSERT_FALSE(own.clock.is_past(keys, latest)) << "seed " << seed << ", step " << step;
        ASSERT_TRUE(latest == 0 || own.clock.is_past(keys, latest - 1))
            << "seed " << seed << ", step " << step;
        ASSERT_EQ(own.clock.at(keys[0]), own.entries[keys[0]]) << "seed " << seed << ", step " << step;
      }
    }
  }
}

}  // namespace
}  // namespace warpcheck
