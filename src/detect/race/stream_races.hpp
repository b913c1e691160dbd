// Finds operations that touch the same memory from streams which nothing orders.
#pragma once

#include "detect/race/launch_footprint.hpp"

namespace warpcheck::detect {

// Operations are laid on timelines, along each of which one follows another. A clock has, for each
// timeline, how many of its operations came before.
using StreamClock = std::vector<uint64_t>;

struct StreamPosition {
  size_t timeline = 0;
  StreamClock clock;  // Counts the operation itself.

  bool is_before(const StreamClock& other) const {
    return timeline < other.size() && clock[timeline] <= other[timeline];
  }
};

struct StreamOperation {
  StreamPosition position;
  std::string stream;  // "the default stream"
  std::string_view call;
  const machine::Kernel* kernel = nullptr;
  machine::CallStack issued_at;
  Footprint footprint;
  std::shared_ptr<const LaunchRecords> records;  // A kernel has these until its footprint is needed.
};

class StreamRaces {
 public:
  StreamRaces(const machine::Memory& memory, Reporter& reporter) : memory_(memory), reporter_(reporter) {}

  // After an operation has run. `past` is what comes before all that is still to run, and so can race no
  // more.
  void add(StreamOperation operation, const StreamClock& past);
  // Lets go of all launches' records, so that the next launch can use their memory.
  void release_records(const StreamClock& past);

 private:
  Footprint& footprint_of(StreamOperation& operation);
  void prune(std::deque<StreamOperation>& timeline, const StreamClock& past);
  void report(const StreamOperation& operation, const StreamOperation& earlier,
              const Footprint::Overlap& overlap);

  const machine::Memory& memory_;
  Reporter& reporter_;
  std::vector<std::deque<StreamOperation>> timelines_;
  size_t touches_ = 0;
  FootprintMaker maker_;
};

}  // namespace warpcheck::detect
