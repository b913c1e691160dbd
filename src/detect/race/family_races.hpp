// Finds races within a family: a grid that the host launched, and all the work that descends from it.
//
// A member happens after what its parent's launching thread was ordered after, and after the earlier work on
// its stream, with all that descends from that. Work in the tail stream happens after all the rest of its
// parent's. So a member is compared with each ancestor's records by a vector clock, and with the others by
// the stream check.
#pragma once

#include "detect/race/stream_races.hpp"
#include "machine/device_runtime.hpp"

namespace warpcheck::detect {

// The members come depth first, starting with the host's grid, which has been entered already.
class FamilyRaces {
 public:
  FamilyRaces(const machine::Memory& memory, Reporter& reporter, bool is_strict);

  // Starts on the next work of the current member.
  void enter(const machine::ChildWork& work, size_t number);
  // The current member itself has ended. `launch` is null unless it is a grid.
  void note_ended(StreamOperation member, const Launch* launch);
  // So has all that descends from it.
  void leave();

  // All that the family has touched.
  Footprint take_footprint() { return std::move(touched_); }

 private:
  struct Member {
    StreamPosition position;
    StreamClock end;  // What happens before its end: itself, and its work so far.
    size_t number = 0;
    // What its parent did before it. Empty for work in the tail, which comes after all of that.
    std::optional<VectorClock> of_parent;

    // The rest is for a grid with work of its own.
    StreamOperation description;
    std::shared_ptr<const LaunchRecords> records;
    EpochPacking packing{0, 1, 1};
    std::unordered_multimap<uint64_t, const Plane*> planes;  // By the address of their line.
    std::unordered_map<size_t, std::pair<StreamClock, VectorClock>>
        ended_work;  // By number: `end` and `of_parent`.
  };

  void compare(const StreamOperation& member, std::span<const Touch> touches, const Member& ancestor,
               const VectorClock& before);
  void report(const StreamOperation& member, const Touch& touch, const Member& ancestor, Record record,
              uint64_t address);

  const machine::Memory& memory_;
  Reporter& reporter_;
  StreamRaces among_members_;
  FootprintMaker maker_;
  std::vector<Member> line_;  // The current member, after its ancestors.
  uint64_t timelines_ = 0;
  Footprint touched_;
};

}  // namespace warpcheck::detect
