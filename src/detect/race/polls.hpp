// The words that each warp of a block has read with strong accesses. A word has few records, so those cannot
// say which of its many readers a thread was.
#pragma once

#include "machine/access.hpp"

namespace warpcheck::detect {

class Polls {
 public:
  struct Poll {
    uint64_t address = 0;  // As the shadow has it.
    uint32_t size = 0;     // 0 stands for every address.
    uint32_t time = 0;     // Of the first.
    machine::Lanes lanes = 0;
    machine::Lanes waiting_lanes = 0;  // Those that may have been waiting on the value.

    bool covers(uint64_t word_address) const {
      return size == 0 || (word_address < address + size && address < word_address + 4);
    }
  };

  void clear() {
    for (const int warp : machine::EachLane(std::exchange(warps_, 0))) by_warp_[warp].clear();
  }

  // `start` is the shadow's address for the access's region.
  void add(const machine::Access& access, uint64_t start, uint32_t time) {
    warps_ |= 1U << access.warp.index();
    std::vector<Poll>& polls = by_warp_[access.warp.index()];
    for (machine::Lanes rest = access.lanes; rest != 0;) {
      const int lane = machine::first_lane(rest);
      Poll& poll = entry_for(polls, {start + access.offsets[lane], access.mode.size, time});
      const bool takes_all = poll.size == 0 || access.pattern == machine::Access::Pattern::uniform;
      const machine::Lanes lanes = takes_all ? rest : machine::lane_bit(lane);
      poll.lanes |= lanes;
      if (access.mode.may_be_awaited) poll.waiting_lanes |= lanes;
      rest &= ~lanes;
    }
  }

  uint32_t warps() const { return warps_; }
  std::span<const Poll> of(uint32_t warp) const { return by_warp_[warp]; }

 private:
  // A warp's further words share one entry, which can hide a race but never invent one.
  static constexpr size_t kMostWords = 16;

  static Poll& entry_for(std::vector<Poll>& polls, Poll fresh) {
    if (polls.size() > kMostWords) return polls.back();
    for (Poll& poll : polls) {
      if (poll.address == fresh.address && poll.size == fresh.size) return poll;
    }
    if (polls.size() == kMostWords) fresh.size = 0;
    return polls.emplace_back(fresh);
  }

  uint32_t warps_ = 0;  // A bit for each that has polled.
  std::array<std::vector<Poll>, 32> by_warp_;
};

}  // namespace warpcheck::detect
