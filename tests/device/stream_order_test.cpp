// The shared clocks and the index of footprints, against the obvious versions.
#include <gtest/gtest.h>

#include <bitset>
#include <random>

#include "detect/race/footprint_index.hpp"
#include "device/execution/timelines.hpp"

namespace warpcheck::device {
namespace {

TEST(Timelines, AgreeWithReachability) {
  constexpr size_t kOperations = 400;
  using Past = std::bitset<kOperations>;
  for (unsigned seed = 1; seed <= 8; ++seed) {
    std::minstd_rand random(seed);
    Timelines timelines;
    std::vector<OperationPtr> operations;
    std::vector<Past> pasts;
    Past host;
    for (size_t index = 0; index < kOperations; ++index) {
      Past past = host;
      std::vector<OperationPtr> predecessors;
      for (size_t count = index == 0 ? 0 : random() % (seed / 2 + 1); count > 0; --count) {
        const size_t chosen = random() % index;
        predecessors.push_back(operations[chosen]);
        past |= pasts[chosen];
      }
      operations.push_back(std::make_shared<Operation>());
      operations.back()->ended_at = WallClock::now();
      pasts.push_back(past.set(index));
      timelines.place(*operations[index], predecessors);
      if (const size_t seen = random() % (8 * kOperations / seed); seen <= index) {
        timelines.note_seen(*operations[seen]);
        host |= pasts[seen];
      }
      for (size_t other = 0; other <= index; ++other) {
        ASSERT_EQ(operations[other]->position.is_before(operations[index]->position.clock), past[other])
            << seed;
        ASSERT_EQ(timelines.is_seen(*operations[other]), host[other]) << seed;
      }
    }
  }
}

TEST(FootprintIndex, FindsEveryFootprintThatConflicts) {
  size_t conflicts = 0;
  for (unsigned seed = 1; seed <= 3; ++seed) {
    std::minstd_rand random(seed);
    detect::FootprintIndex index;
    std::map<uint64_t, detect::Footprint> kept;
    for (uint64_t number = 0; number < 120; ++number) {
      detect::Footprint footprint;
      for (size_t count = number % 10 == 0 ? 100 : 3; count > 0; --count)
        footprint.add_range(random() % (1 << 20), 1 + random() % (1 << random() % 15), random() % 3 == 0);
      std::set<uint64_t> near;
      index.for_each_near(footprint, [&](uint64_t other) { return near.insert(other).second; });
      for (auto& [other, earlier] : kept) {
        const bool conflicts_with_it = footprint.conflict_with(earlier).has_value();
        conflicts += conflicts_with_it ? 1 : 0;
        ASSERT_TRUE(near.erase(other) != 0 || !conflicts_with_it) << seed;
      }
      ASSERT_TRUE(near.empty()) << "an erased footprint was found";
      index.insert(number, kept[number] = footprint);
      if (auto dropped = kept.extract(random() % 200)) index.erase(dropped.key(), dropped.mapped());
    }
  }
  EXPECT_GT(conflicts, 100U);
}

}  // namespace
}  // namespace warpcheck::device
