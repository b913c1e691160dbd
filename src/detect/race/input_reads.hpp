// Postpones the reads of a launch's inputs, which are the allocations and the pieces of pools that it has
// not written so far.
//
// Such a read can race only with a later write, and usually none comes. So each RaceWatch only appends the
// read to a log. Before the first write, the input is closed: every log of it is replayed into the shadow, as
// if each read had been checked when it was made. A log that may grow no further is closed in the same way.
#pragma once

#include <list>

#include "detect/race/biased_lock.hpp"
#include "detect/race/read_log.hpp"

namespace warpcheck::detect {

struct Input;

// One RaceWatch's log of one input.
struct alignas(machine::kCacheLine) InputShare {
  explicit InputShare(Input& whole) : input(whole) {}

  Input& input;
  BiasedLock lock;                   // It is revoked before the log is replayed.
  std::atomic<bool> is_open = true;  // It is cleared afterwards.
  ReadLog log;
};

struct alignas(machine::kCacheLine) Input {
  uint64_t address = 0;
  uint64_t size = 0;
  std::atomic<bool> is_open = true;
  std::mutex mutex;
  std::list<InputShare> shares;
};

// All the inputs of one launch. Every method may be called from any thread.
class Inputs {
 public:
  // A small table is soon settled all over, and then costs less than a log. A huge allocation's offsets do
  // not fit a log.
  static bool suits(const machine::Region& region) { return region.size > 2048 && region.size >> 32 == 0; }

  InputShare& add_share(const machine::Region& region);
  // Returns false once the logs have used up their budget, which depends on the size of the inputs.
  bool claim_slab();
  void return_slabs(size_t count) { spare_slabs_ += static_cast<int64_t>(count); }

  // Unlike the rest, this may be called only after the launch has ended.
  const std::map<uint64_t, Input>& by_address() const { return inputs_; }

 private:
  static constexpr int64_t kFreeSlabs = 1024;

  std::mutex mutex_;
  std::map<uint64_t, Input> inputs_;
  std::atomic<int64_t> spare_slabs_ = kFreeSlabs;
};

// Logs the reads of one RaceWatch.
class InputReads {
 public:
  InputReads(Inputs& inputs, PlaneSource& source, const CheckRules& rules)
      : inputs_(inputs), source_(source), rules_(rules) {}

  // Null unless a recent read of the object has been logged, and more may be.
  InputShare* open_share_of(const machine::Region& object) {
    InputShare* share = recent_share_of(object);
    return share != nullptr && share->input.address == object.address &&
                   share->is_open.load(std::memory_order_acquire)
               ? share
               : nullptr;
  }
  // The quick way for a plain read. Returns false if it has to go to `postpone`.
  [[gnu::always_inline]] bool log(InputShare& share, const machine::Access& read, const WarpAccess& checked,
                                  HappensBefore::Floors floors) {
    if (!share.lock.try_lock()) return false;
    const bool is_logged = share.log.append(checked, floors, read.offsets,
                                            read.region->address - read.object->address) != nullptr;
    share.lock.unlock();
    return is_logged;
  }

  // Must see every other access to an object that suits. Returns false if the access has to be checked now.
  bool postpone(const machine::Access& access, const WarpAccess& checked, HappensBefore::Floors floors,
                const Shadow& shadow) {
    InputShare*& share = recent_share_of(*access.object);
    if (share == nullptr || share->input.address != access.object->address)
      share = &find_share(*access.object);
    return share->input.is_open.load(std::memory_order_acquire) &&
           log_or_close(*share, access, checked, floors, shadow);
  }

 private:
  InputShare*& recent_share_of(const machine::Region& object) {
    return recent_[machine::mix(object.address, 0) >> 58];
  }
  InputShare& find_share(const machine::Region& object);
  bool log_or_close(InputShare& share, const machine::Access& access, const WarpAccess& checked,
                    HappensBefore::Floors floors, Shadow shadow);
  void close_all(InputShare& own, const Shadow& shadow);
  void close(InputShare& share, const Shadow& shadow);

  Inputs& inputs_;
  PlaneSource& source_;
  const CheckRules rules_;
  std::array<InputShare*, 64> recent_{};
  std::unordered_map<uint64_t, InputShare*> shares_;
};

}  // namespace warpcheck::detect
