#include "selftest/ranges.hpp"

#include <algorithm>
#include <array>

#include <warpcheck/primes.hpp>

namespace warpcheck::selftest {
namespace {

constexpr index_t kSmallGroup = 31;
constexpr index_t kGroupsInRange = 31;
constexpr index_t kItemsOnTheirOwn = 2500;
constexpr index_t kLongRange = 20000;  // More than any group.
constexpr dims kOffset{1009, 13, 7};
constexpr dims kNone{0, 0, 0};
constexpr std::array kAxes{&dims::x, &dims::y, &dims::z};

struct Range {
  dims items;
  dims group;
};

template <class Size>
dims along_each(int dimensions, const Size& size) {
  dims sizes;
  for (int axis = 0; axis < dimensions; ++axis) sizes.*kAxes.at(axis) = size(kAxes.at(axis));
  return sizes;
}

std::vector<Range> ranges_in(int dimensions, const Abilities& abilities) {
  const auto primes = [&](index_t limit) { return largest_primes(dimensions, limit).value_or(dims{}); };
  const shape_limits& limits = abilities.limits;
  const dims counts = primes(kGroupsInRange);
  std::vector<Range> ranges{{primes(kItemsOnTheirOwn), {}}};
  for (const index_t members : {std::min(kSmallGroup, limits.threads), limits.threads}) {
    const dims group = largest_primes(dimensions, members, limits.block).value_or(dims{});
    const dims whole = along_each(dimensions, [&](auto axis) { return counts.*axis * (group.*axis); });
    ranges.push_back({whole, group});
    if (abilities.supports(kPickedGroupSize)) ranges.push_back({whole, kNone});
    if (!abilities.has_remainder_groups) continue;
    // With a remainder along every axis, and then with no whole group at all.
    for (const dims& limit : {whole, group}) {
      ranges.push_back(
          {along_each(dimensions, [&](auto axis) { return next_lower_prime(limit.*axis).value_or(1); }),
           group});
    }
  }
  if (abilities.supports(kPickedGroupSize)) ranges.push_back({primes(kLongRange), kNone});
  return ranges;
}

Launch launch_of(int dimensions, const Range& range, const dims& offset) {
  Launch launch{.dimensions = static_cast<unsigned>(dimensions)};
  for (int axis = 0; axis < 3; ++axis) {
    launch.items[axis] = range.items.*kAxes.at(axis);
    launch.group[axis] = range.group.*kAxes.at(axis);
    launch.offset[axis] = axis < dimensions ? offset.*kAxes.at(axis) : 0;
  }
  return launch;
}

}  // namespace

std::vector<Launch> launches_for(const Abilities& abilities) {
  std::vector<Launch> launches;
  for (const int dimensions : {1, 2, 3}) {
    for (const Range& range : ranges_in(dimensions, abilities)) {
      launches.push_back(launch_of(dimensions, range, kNone));
      if (abilities.supports(kWorkOffset)) launches.push_back(launch_of(dimensions, range, kOffset));
    }
  }
  return launches;
}

std::string text_of(const Launch& launch) {
  const auto joined = [&](const unsigned (&sizes)[3]) {
    std::string text = std::to_string(sizes[0]);
    for (unsigned axis = 1; axis < launch.dimensions; ++axis) text += 'x' + std::to_string(sizes[axis]);
    return text;
  };
  return joined(launch.items) + " work-items in groups " +
         (launch.group[0] == 0 ? "that the driver picks" : "of " + joined(launch.group)) +
         (launch.offset[0] == 0 ? "" : " at offset " + joined(launch.offset));
}

}  // namespace warpcheck::selftest
