// Looks up which of an operation's touches cover a range of bytes.
#pragma once

#include "detect/host/byte_range.hpp"
#include "detect/race/footprint.hpp"

namespace warpcheck::detect {

class TouchFinder {
 public:
  struct Hit {
    const Touch* touch;
    uint64_t address;
  };

  // They must be in order of address.
  explicit TouchFinder(std::vector<Touch> touches) : touches_(std::move(touches)) {
    for (const Touch& touch : touches_)
      reach_.push_back(std::max(touch.end, reach_.empty() ? 0 : reach_.back()));
  }

  std::span<const Touch> touches() const { return touches_; }

  // The lowest byte of the range that lies in a touch which `is_relevant(touch)`, and which
  // `counts(address)`.
  template <class IsRelevant, class Counts>
  std::optional<Hit> first_in(ByteRange bytes, IsRelevant is_relevant, Counts counts) const {
    std::optional<Hit> first;
    for (size_t index = std::ranges::upper_bound(reach_, bytes.begin) - reach_.begin();
         index < touches_.size() && touches_[index].address < bytes.end; ++index) {
      const Touch& touch = touches_[index];
      if (!is_relevant(touch)) continue;
      const ByteRange common = bytes.within({touch.address, touch.end});
      for (uint64_t address = common.begin; address < common.end; ++address) {
        if ((touch.bytes[address % kLineSize / 64] >> address % 64 & 1) == 0 || !counts(address)) continue;
        first = {&touch, bytes.end = address};
        break;
      }
    }
    return first;
  }

 private:
  std::vector<Touch> touches_;
  std::vector<uint64_t> reach_;  // For each touch, the furthest end of any up to it.
};

}  // namespace warpcheck::detect
