// An access whose check has been postponed, in a compact form that is quick to write.
#pragma once

#include "detect/race/access_check.hpp"

namespace warpcheck::detect {

// In most accesses, each group of eight lanes has a first offset and then advances by one common step. For
// any other, a list of all 32 offsets follows the struct.
struct LoggedAccess {
  using List = machine::PerLane<uint32_t>;
  static constexpr size_t kLargest = machine::kCacheLine + sizeof(List);

  // The offsets are stored with `start` added, and must then fit in 32 bits.
  [[gnu::always_inline]] void set(const WarpAccess& checked, HappensBefore::Floors own_floors,
                                  const machine::Offsets& offsets, uint64_t start) {
    // Field by field, because a copy in wider pieces would wait for the caller's stores.
    access.record = checked.record;
    access.lanes = checked.lanes;
    access.used_bytes = checked.used_bytes;
    access.size = checked.size;
    access.warp = checked.warp;
    access.pattern = checked.pattern;
    access.observes = checked.observes;
    access.is_volatile_store = checked.is_volatile_store;
    floors.block = own_floors.block;
    floors.warp = own_floors.warp;
    step = offsets.step;
    count = 1;
    stride = 0;
    const auto shift = static_cast<uint32_t>(start + offsets.base);
    if (offsets.step == machine::Offsets::kIrregular) {
      auto* __restrict listed = reinterpret_cast<uint32_t*>(this + 1);
      for (int lane = 0; lane < machine::kWarpSize; ++lane) listed[lane] = shift + offsets.from_base[lane];
    } else {
      for (size_t eight = 0; eight < firsts.size(); ++eight)
        firsts[eight] = shift + offsets.from_base[eight * machine::kEight];
    }
  }

  // Makes it stand for one more access too, if that carries on from the earlier ones: by the same warp, as in
  // a loop, or by the next warp.
  [[gnu::always_inline]] bool extend(const WarpAccess& checked, HappensBefore::Floors own_floors,
                                     const machine::Offsets& offsets, uint64_t start) {
    if (!has_lanes_of(checked, offsets) || is_listed()) return false;
    const auto distance_at = [&](size_t eight) {
      return static_cast<uint32_t>(start + offsets[static_cast<int>(eight) * machine::kEight] -
                                   firsts[eight]);
    };
    uint32_t differences = 0;
    for (size_t eight = 1; eight < firsts.size(); ++eight) differences |= distance_at(eight) ^ distance_at(0);
    return differences == 0 && extend_by(checked.record, own_floors, distance_at(0));
  }
  // The same for an access that is known to be the first one moved by `distance`.
  [[gnu::always_inline]] bool extend_by(Record record, HappensBefore::Floors own_floors, uint32_t distance) {
    const uint64_t advance = record.bits() - access.record.bits();
    if (count == 1) {
      stride = distance;
      warp_stride = advance != 0 ? 1 : 0;
    }
    if (distance != count * stride || advance != advance_at(count) || own_floors.block != floors.block ||
        own_floors.warp != floors.warp || count == UINT32_MAX)
      return false;
    ++count;
    return true;
  }

  // Whether the access touches the same bytes with each lane as the first one does.
  [[gnu::always_inline]] bool has_bytes_of(const WarpAccess& checked, const machine::Offsets& offsets) const {
    if (!has_lanes_of(checked, offsets)) return false;
    const auto base = static_cast<uint32_t>(offsets.base);
    uint32_t differences = 0;
    if (is_listed()) {
      const auto* listed = reinterpret_cast<const uint32_t*>(this + 1);
      for (int lane = 0; lane < machine::kWarpSize; ++lane)
        differences |= listed[lane] ^ (base + offsets.from_base[lane]);
    } else {
      for (size_t eight = 0; eight < firsts.size(); ++eight)
        differences |= firsts[eight] ^ (base + offsets.from_base[eight * machine::kEight]);
    }
    return differences == 0;
  }

  bool is_listed() const { return step == machine::Offsets::kIrregular; }
  size_t size() const { return sizeof *this + (is_listed() ? sizeof(List) : 0); }

  // The rest take the number of one of the accesses that it stands for.
  Record record_of(uint32_t number) const {
    return Record(access.record.bits() + (number != 0 ? advance_at(number) : 0));
  }
  uint32_t offset_of(uint32_t number, int lane) const {
    const uint32_t first = is_listed() ? (*reinterpret_cast<const List*>(this + 1))[lane]
                                       : firsts[lane / machine::kEight] + lane % machine::kEight * step;
    return first + (number != 0 ? number * stride : 0);
  }
  machine::Offsets offsets_of(uint32_t number) const {
    machine::Offsets offsets;
    offsets.base = 0;
    offsets.step = step;
    const uint32_t moved = number != 0 ? number * stride : 0;
    for (int lane = 0; lane < machine::kWarpSize && is_listed(); ++lane)
      offsets.from_base[lane] = (*reinterpret_cast<const List*>(this + 1))[lane] + moved;
    for (size_t eight = 0; eight < firsts.size() && !is_listed(); ++eight) {
      for (uint32_t lane = 0; lane < machine::kEight; ++lane)
        offsets.from_base[eight * machine::kEight + lane] = firsts[eight] + moved + lane * step;
    }
    return offsets;
  }

  WarpAccess access;
  HappensBefore::Floors floors;
  std::array<uint32_t, machine::kWarpSize / machine::kEight> firsts;
  uint32_t step;
  uint32_t count;
  // From one of its accesses to the next, if it has several.
  uint32_t stride;
  uint32_t warp_stride;

 private:
  bool has_lanes_of(const WarpAccess& checked, const machine::Offsets& offsets) const {
    return step == offsets.step && checked.lanes == access.lanes && checked.used_bytes == access.used_bytes &&
           checked.size == access.size;
  }
  uint64_t advance_at(uint32_t number) const { return uint64_t{number * warp_stride} << Record::kEpochShift; }
};
static_assert(sizeof(LoggedAccess) == machine::kCacheLine);

template <class Visit>
void for_each_logged(std::span<const std::byte> log, Visit visit) {
  for (size_t at = 0; at < log.size();) {
    const auto& logged = *reinterpret_cast<const LoggedAccess*>(&log[at]);
    visit(logged);
    at += logged.size();
  }
}

// Records postponed accesses, which are known to conflict with nothing. Each is ordered by the floors that it
// had, since its thread may have synchronised since, and must not replace another's record because of that.
class Replay {
 public:
  Replay(const Shadow& shadow, const CheckRules& rules) : shadow_(shadow), rules_(rules) {}

  void operator()(const LoggedAccess& logged) {
    WarpAccess access = logged.access;
    for (uint32_t number = 0; number < logged.count; ++number) {
      access.record = logged.record_of(number);
      const Epoch epoch = shadow_.packing.epoch_of(access.record, 0);
      access.warp = epoch.warp % 32;
      order_.restore(epoch.block(), access.warp, logged.floors);
      check_access(access, logged.offsets_of(number), shadow_, order_, rules_, conflicts_);
    }
    assert(conflicts_.empty());
  }

 private:
  const Shadow& shadow_;
  const CheckRules rules_;
  HappensBefore order_;
  std::vector<Conflict> conflicts_;
};

}  // namespace warpcheck::detect
