// Finds races between the host's own loads and stores and operations that the host has not waited for.
//
// An access is compared at once with the operations that have ended. While others are running it is also
// logged, and compared with each of those when it ends. Accesses are numbered, and a number is a *host time*.
#pragma once

#include <list>

#include "detect/host/host_flags.hpp"
#include "detect/host/touch_finder.hpp"
#include "detect/race/stream_races.hpp"

namespace warpcheck::detect {

struct HostAccess {
  ByteRange bytes;
  bool is_write = false;
  // The bytes in which the host may have used a flag meanwhile. They include its own.
  ByteRange flag_bytes = bytes;
};

struct HostRace {
  machine::CallStack stack;
  bool is_write = false;
  uint64_t address = 0;
  std::shared_ptr<const StreamOperation> operation;
  Touch touch;
  bool lacks_fence = false;  // A flag passed between the two, but no fence made it order them.
};

// An operation that has ended, with what it touched in host-visible memory.
struct EndedOperation {
  std::shared_ptr<const StreamOperation> operation;
  TouchFinder touches;
  std::shared_ptr<const HostFlags> flags;  // Null unless it is a kernel.
  std::shared_ptr<void> guards;            // Kept for as long as the host can race with it.
  std::optional<uint64_t> acquired_at;     // When the host first read a flag that it had raised.
};

class HostRaces {
 public:
  using CaptureStack = std::function<machine::CallStack()>;
  // Makes the host's accesses to these bytes trap, for as long as the result is kept.
  using Guard = std::function<std::shared_ptr<void>(std::span<const Touch>)>;

  explicit HostRaces(Guard guard) : guard_(std::move(guard)) {}

  // The host time of all accesses so far.
  uint64_t mark_time() { return marked_at_ = now_; }
  // The log is needed only while operations are running or ready to run.
  void set_logging(bool is_on);

  // `instruction` tells apart the loops whose accesses may be merged in the log.
  std::optional<HostRace> before_access(const HostAccess& access, const void* instruction,
                                        const CaptureStack& capture_stack);
  void after_read(ByteRange flag_bytes);

  void note_started(const StreamPosition& position, std::shared_ptr<const HostFlags> flags);
  // For a flag in memory where the host's polling cannot be seen.
  void assume_acquired(const HostFlags& flags);
  // A copy that was issued at this time has written device memory, where a kernel may be polling.
  void note_signal(uint64_t address, uint64_t issued_at);
  // The host time of the last write to a flag that the kernel polled, or 0.
  uint64_t time_released_to(const HostFlags& flags, std::span<const Touch> touches) const;
  // Accesses up to `follows` happen before the operation. Those up to `released` happen before what it did
  // after its poll.
  std::optional<HostRace> note_ended(EndedOperation ended, uint64_t follows, uint64_t released);

  // The operations that the host has learnt of through their flags since the last call.
  std::vector<StreamPosition> take_acquired() { return std::exchange(acquired_, {}); }
  void forget_seen(const StreamClock& host_clock);
  void forget_ended() { ended_.clear(); }

 private:
  struct LoggedAccess {
    HostAccess access;
    uint64_t first_time;
    uint64_t last_time;
    machine::CallStack stack;
  };
  struct RunningKernel {
    StreamPosition position;
    std::shared_ptr<const HostFlags> flags;
    std::optional<uint64_t> acquired_at;
  };

  void log(const HostAccess& access, const void* instruction, const CaptureStack& capture_stack);
  void acquire(StreamPosition position, std::optional<uint64_t>& acquired_at);
  void renew_guards(EndedOperation& ended) const;

  const Guard guard_;
  uint64_t now_ = 0;
  uint64_t marked_at_ = 0;
  bool is_logging_ = false;
  std::vector<LoggedAccess> log_;
  std::map<std::pair<const void*, bool>, size_t> latest_entries_;  // By instruction, and whether it writes.
  std::map<uint64_t, uint64_t> signals_;                           // Host times, by address.
  std::list<RunningKernel> running_;
  std::list<EndedOperation> ended_;  // The latest comes first.
  std::vector<StreamPosition> acquired_;
};

}  // namespace warpcheck::detect
