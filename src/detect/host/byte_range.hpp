#pragma once

#include <algorithm>
#include <cstdint>

namespace warpcheck::detect {

struct ByteRange {
  uint64_t begin = 0;
  uint64_t end = 0;

  bool empty() const { return end <= begin; }
  bool contains(uint64_t address) const { return begin <= address && address < end; }
  ByteRange within(ByteRange other) const { return {std::max(begin, other.begin), std::min(end, other.end)}; }
  // The whole units of this size that it touches.
  ByteRange widened_to(uint64_t unit) const { return {begin / unit * unit, (end + unit - 1) / unit * unit}; }

  bool operator==(const ByteRange&) const = default;
};

}  // namespace warpcheck::detect
