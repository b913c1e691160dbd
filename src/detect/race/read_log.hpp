// A log of postponed reads, in a compact form that is quick to append to.
#pragma once

#include "detect/race/access_check.hpp"

namespace warpcheck::detect {

// In most reads, each group of eight lanes has a first offset and then advances by one common step. For any
// other read, `step` is kListed and a list of all 32 offsets follows the struct.
struct LoggedRead {
  static constexpr uint32_t kListed = UINT32_MAX;
  using List = machine::PerLane<uint32_t>;

  size_t size() const { return sizeof *this + (step == kListed ? sizeof(List) : 0); }
  uint32_t offset_of(int lane) const {
    if (step == kListed) return (*reinterpret_cast<const List*>(this + 1))[lane];
    return firsts[lane / machine::kEight] + lane % machine::kEight * step;
  }
  machine::PerLane<uint64_t> offsets() const {
    machine::PerLane<uint64_t> all;
    for (int lane = 0; lane < machine::kWarpSize; ++lane) all[lane] = offset_of(lane);
    return all;
  }

  WarpAccess access;
  HappensBefore::Floors floors;
  std::array<uint32_t, machine::kWarpSize / machine::kEight> firsts;
  uint32_t step;
};

class ReadLog {
 public:
  bool empty() const { return slabs_.empty(); }
  size_t slab_count() const { return slabs_.size(); }
  bool is_slab_full() const { return room_ < sizeof(LoggedRead) + sizeof(LoggedRead::List); }
  void add_slab(PlaneSource& source) {
    slabs_.push_back(&source.take_slab());
    room_ = sizeof(Slab::bytes);
  }

  // The access's offsets are stored with `start` added, and must then fit in 32 bits.
  void append(const machine::Access& access, const WarpAccess& checked, uint32_t start,
              HappensBefore::Floors floors) {
    assert(!is_slab_full() && !checked.record.is_write() && (start + access.region->size) >> 32 == 0);
    Slab& slab = *slabs_.back();
    auto* read = reinterpret_cast<LoggedRead*>(&slab.bytes[slab.used_bytes]);
    read->access = checked;
    read->floors = floors;
    read->step = step_of(access);
    for (size_t eight = 0; eight < read->firsts.size(); ++eight)
      read->firsts[eight] = start + access.offsets[eight * machine::kEight];
    if (read->step == LoggedRead::kListed) {
      auto& list = *reinterpret_cast<LoggedRead::List*>(read + 1);
      for (int lane = 0; lane < machine::kWarpSize; ++lane) list[lane] = start + access.offsets[lane];
    }
    slab.used_bytes += read->size();
    room_ -= read->size();
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for (const Slab* slab : slabs_) for_each_in(*slab, visit);
  }

  // Visits every read and empties the log. Each slab is given back at once, so that new records can reuse it.
  template <class Visit>
  void drain(PlaneSource& source, Visit visit) {
    for (Slab* slab : slabs_) {
      for_each_in(*slab, visit);
      source.give_back(*slab);
    }
    forget();
  }

  void forget() {
    slabs_.clear();
    room_ = 0;
  }

 private:
  static uint32_t step_of(const machine::Access& access) {
    using enum machine::Access::Pattern;
    if (access.eights != scattered) return access.eights == contiguous ? access.mode.size : 0;
    const machine::PerLane<uint64_t>& offsets = access.offsets;
    const uint64_t step = offsets[1] - offsets[0];
    if (offsets[7] - offsets[6] != step) return LoggedRead::kListed;
    uint64_t strays = 0;
    for (int first = 0; first < machine::kWarpSize; first += machine::kEight) {
      for (int lane = first + 1; lane < first + machine::kEight; ++lane)
        strays |= offsets[lane] - offsets[lane - 1] - step;
    }
    return strays == 0 ? step : LoggedRead::kListed;
  }

  template <class Visit>
  static void for_each_in(const Slab& slab, Visit& visit) {
    for (size_t at = 0; at < slab.used_bytes;) {
      const auto& read = *reinterpret_cast<const LoggedRead*>(&slab.bytes[at]);
      visit(read);
      at += read.size();
    }
  }

  std::vector<Slab*> slabs_;
  size_t room_ = 0;
};

}  // namespace warpcheck::detect
