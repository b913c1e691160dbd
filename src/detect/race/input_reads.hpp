// Postpones the reads of a launch's inputs, which are the allocations that it has not written so far.
//
// Such a read can race only with a later write, and usually none comes. So each RaceWatch only appends the
// read to a log. Before the first write, the input is closed: every log of it is replayed into the shadow, as
// if each read had been checked when it was made. A log that may grow no further is closed in the same way.
#pragma once

#include <list>

#include "detect/race/read_log.hpp"

namespace warpcheck::detect {

struct Input;

// One RaceWatch's log of one input.
struct alignas(machine::kCacheLine) InputShare {
  explicit InputShare(Input& whole) : input(whole) {}

  Input& input;
  SpinLock lock;
  std::atomic<bool> is_open = true;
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
  // A small allocation's records stay in the cache and cost less than a log. A huge one's offsets do not fit
  // a log.
  static bool suits(const machine::Region& region) {
    return region.size >= 2 * sizeof(Slab) && region.size >> 32 == 0;
  }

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

  // Must see every access to an allocation that suits. Returns false if the access has to be checked now.
  bool postpone(const machine::Access& access, const WarpAccess& checked, const HappensBefore& order,
                const Shadow& shadow) {
    InputShare& share = share_of(*access.region);
    if (!share.input.is_open.load(std::memory_order_acquire)) return false;
    const bool is_plain = !checked.record.is_write() && checked.record.strength() == Strength::weak &&
                          order.has_only_floors(checked.warp);
    if (is_plain) return log(share, access, checked, order.floors_of(checked.warp), shadow);
    close(share.input, shadow);
    return false;
  }

 private:
  InputShare& share_of(const machine::Region& region) {
    InputShare*& recent = recent_[region.address / machine::Memory::kAlignment % recent_.size()];
    if (recent == nullptr || recent->input.address != region.address) recent = &find_share(region);
    return *recent;
  }
  InputShare& find_share(const machine::Region& region);
  bool log(InputShare& share, const machine::Access& access, const WarpAccess& checked,
           HappensBefore::Floors floors, const Shadow& shadow);
  void close(Input& input, const Shadow& shadow);
  void close(InputShare& share, const Shadow& shadow);

  Inputs& inputs_;
  PlaneSource& source_;
  const CheckRules rules_;
  std::array<InputShare*, 61> recent_{};
  std::unordered_map<uint64_t, InputShare*> shares_;
};

}  // namespace warpcheck::detect
