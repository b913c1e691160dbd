// Finds operations that touch the same memory from streams which nothing orders.
#pragma once

#include "detect/race/footprint_index.hpp"
#include "detect/race/launch_footprint.hpp"
#include "detect/race/stream_clock.hpp"

namespace warpcheck::detect {

struct StreamOperation {
  StreamPosition position;
  std::string stream;  // "the default stream"
  std::string_view call;
  const machine::Kernel* kernel = nullptr;
  machine::CallStack issued_at;
  Footprint footprint;
  std::shared_ptr<const LaunchRecords> records;  // A kernel has these until its footprint is needed.
  // For a copy from pageable memory whose call looks synchronous, but returns before these bytes have
  // arrived.
  uint64_t bytes_in_flight = 0;
  bool is_early_part = false;  // It stands for what a kernel did before it waited for its predecessor.
};

class StreamRaces {
 public:
  StreamRaces(const machine::Memory& memory, Reporter& reporter, bool is_strict)
      : memory_(memory), reporter_(reporter), is_strict_(is_strict) {}

  // After an operation has run. `past` happens before all that is still to run, and so can race no more.
  void add(StreamOperation operation, const StreamClock& past);
  // Compares the early part of a kernel with the earlier kernels that may still have been running.
  void check_early_part(StreamOperation part, std::span<const StreamEpoch> overlapped);
  // Of the last operation that wrote to the range, if it can still race with anything.
  std::optional<StreamPosition> last_writer_of(uint64_t address, uint64_t size);
  // Turns all launches' records into footprints, so that the next launch can use the records' memory.
  void release_records(const StreamClock& past);

 private:
  using Operations = std::map<uint64_t, StreamOperation>;  // Numbered in the order in which they ended.

  // The operations that are far back on a timeline. They are indexed only once something is unordered with
  // them.
  struct Backlog {
    std::deque<uint64_t> numbers;
    size_t indexed = 0;
    FootprintIndex index;
    std::unordered_map<uint64_t, uint64_t> latest_by_digest;
  };

  void find_races(StreamOperation& operation);
  // The numbers of the unordered operations that conflict with this one, from the latest.
  std::vector<uint64_t> conflicts_of(StreamOperation& operation);
  void bring_up_to_date(Backlog& backlog);
  Footprint& footprint_of(StreamOperation& operation);
  void forget_past(const StreamClock& past);
  void forget_oldest_on(uint64_t timeline);

  const machine::Memory& memory_;
  Reporter& reporter_;
  const bool is_strict_;  // No race is excused.
  Operations operations_;
  uint64_t next_number_ = 0;
  std::unordered_map<uint64_t, std::deque<uint64_t>> numbers_by_timeline_;  // The recent ones.
  std::map<uint64_t, Backlog> backlogs_;                                    // By timeline.
  // Every operation is one of these, or happens before one. While a new one follows them all it cannot race,
  // and no footprint is worked out or indexed.
  std::vector<StreamEpoch> frontier_;
  FootprintIndex index_;
  uint64_t first_unindexed_ = 0;
  uint64_t first_with_records_ = 0;
  size_t touches_ = 0;
  FootprintMaker maker_;
};

}  // namespace warpcheck::detect
