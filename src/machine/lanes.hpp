// Sets of a warp's lanes, and arrays with a value for each.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

namespace warpcheck::machine {

inline constexpr int kWarpSize = 32;
// Vectors hold this many lanes, and patterns of addresses are recognised in groups of this many.
inline constexpr int kEight = 8;

using Lanes = uint32_t;
inline constexpr Lanes kAllLanes = ~Lanes{0};

template <class T>
using PerLane = std::array<T, kWarpSize>;

constexpr Lanes lane_bit(int lane) { return Lanes{1} << lane; }
constexpr bool has_lane(Lanes lanes, int lane) { return (lanes >> lane & 1) != 0; }
constexpr int first_lane(Lanes lanes) { return std::countr_zero(lanes); }

// Each lane's bit. A loop that tests against this table vectorises, and one that shifts by the lane number
// does not.
template <class T>
inline constexpr PerLane<T> kLaneBits = [] {
  PerLane<T> bits{};
  for (int lane = 0; lane < kWarpSize; ++lane) bits[lane] = lane_bit(lane);
  return bits;
}();

// `for (int lane : EachLane(lanes))`
class EachLane {
 public:
  explicit constexpr EachLane(Lanes lanes) : rest_(lanes) {}

  constexpr EachLane begin() const { return *this; }
  static constexpr EachLane end() { return EachLane(0); }
  constexpr int operator*() const { return first_lane(rest_); }
  constexpr void operator++() { rest_ &= rest_ - 1; }
  bool operator==(const EachLane&) const = default;

 private:
  Lanes rest_;
};

// A whole warp gets a plain loop, which is quicker and can be vectorised.
template <class Visit>
void for_each_lane(Lanes lanes, Visit visit) {
  if (lanes == kAllLanes) {
#pragma GCC unroll 8
    for (int lane = 0; lane < kWarpSize; ++lane) visit(lane);
  } else {
    for (const int lane : EachLane(lanes)) visit(lane);
  }
}

template <class Predicate>
Lanes lanes_where(Lanes lanes, Predicate predicate) {
  Lanes found = 0;
  for (const int lane : EachLane(lanes)) found |= predicate(lane) ? lane_bit(lane) : 0;
  return found;
}

}  // namespace warpcheck::machine
