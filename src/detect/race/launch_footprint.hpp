// Works out what a launch touched, from what the race check has kept of it.
#pragma once

#include "detect/race/footprint.hpp"
#include "detect/race/input_reads.hpp"

namespace warpcheck::detect {

// A launch's records and logs. They outlive the launch and its allocations, until the stream check either
// turns them into a footprint or knows that it will not need one.
struct LaunchRecords {
  LaunchRecords(std::shared_ptr<PlanePool> own_pool, Places& kernel_places, const EpochPacking& packing)
      : pool(std::move(own_pool)), places(kernel_places), hand_overs(packing) {}

  std::shared_ptr<PlanePool> pool;
  Places& places;
  Inputs inputs;
  HandOvers hand_overs;
  // For each piece of work that it gave the device runtime: what happens before that.
  std::unordered_map<size_t, VectorClock> child_clocks;
};

class FootprintMaker {
 public:
  Footprint make(const LaunchRecords& records);

 private:
  __extension__ using LineBytes = unsigned __int128;

  // The logged reads of one line. Each byte is credited to the first place that read it.
  struct LineReads {
    LineBytes seen;
    LineBytes pending;  // The bytes that `reader` read, and that are not in the footprint yet.
    Record reader;
  };

  void add_plane(const Plane& plane);
  void add_sketch(const Sketch& sketch);
  void add_input(const Input& input);
  void add_reads(const LoggedAccess& reads, uint64_t start);
  void add_range(uint64_t position, uint64_t size, Record reader);
  void add_bytes(uint64_t line, LineBytes bytes, Record reader);
  void add_pending(uint64_t line);
  void add_touch(uint64_t address, Touch::Bytes bytes, Record record);

  Footprint footprint_;
  Places* places_ = nullptr;
  const HandOvers* hand_overs_ = nullptr;
  uint64_t source_bits_ = 0;  // Records that differ in these bits make separate touches.
  std::vector<const AccessPlace*> known_places_;
  uint64_t first_address_ = 0;  // Of the input's first line.
  // Scratch space that is all zeros again after each input: a LineReads for each line, and for each group of
  // 32 lines a mask of those that were read.
  machine::ZeroedBuffer lines_;
  machine::ZeroedBuffer groups_;
  std::vector<uint32_t> touched_groups_;
};

}  // namespace warpcheck::detect
