// The shadow of a frame's registers: which of their bits hold no defined value.
#pragma once

#include <memory>
#include <vector>

#include "machine/code.hpp"
#include "machine/lanes.hpp"

namespace warpcheck::machine {

// An observer's number for the place that an undefined value came from. The machine only adds kComputed to
// it, once the value has been through arithmetic and is no longer a plain copy.
using Origin = uint32_t;
inline constexpr Origin kComputed = Origin{1} << 31;

struct UndefinedBits {
  Lanes lanes = 0;  // The arrays are valid only for these lanes.
  PerLane<uint64_t> bits;
  PerLane<Origin> origins;
};

class RegisterShadow {
 public:
  bool any() const { return summary_ != 0; }
  // False if all of the site's operands are sure to be defined.
  bool may_concern(const Site& site) const { return (summary_ & site.slot_summary) != 0; }

  // Null if the slot is defined in all of these lanes.
  const UndefinedBits* find(Slot slot, Lanes lanes) const {
    const UndefinedBits* undefined =
        is_constant(slot) || slot / 4 >= by_slot_.size() ? nullptr : by_slot_[slot / 4].get();
    return undefined != nullptr && (undefined->lanes & lanes) != 0 ? undefined : nullptr;
  }

  void define(Slot slot, Lanes lanes) {
    if (find(slot, lanes) == nullptr) return;
    if ((by_slot_[slot / 4]->lanes &= ~lanes) == 0 && --slots_by_bit_[summary_bit_of(slot)] == 0)
      summary_ &= ~(uint64_t{1} << summary_bit_of(slot));
  }

  void undefine(Slot slot, int lane, uint64_t bits, Origin origin) {
    if (bits == 0) return;
    UndefinedBits& undefined = undefine(slot, lane_bit(lane));
    undefined.bits[lane] = bits;
    undefined.origins[lane] = origin;
  }

  // The caller fills in the bits and the origins of these lanes, of which there must be some.
  UndefinedBits& undefine(Slot slot, Lanes lanes) {
    if (slot / 4 >= by_slot_.size()) by_slot_.resize(slot / 4 + 1);
    std::unique_ptr<UndefinedBits>& undefined = by_slot_[slot / 4];
    if (!undefined) undefined = std::make_unique<UndefinedBits>();
    if (undefined->lanes == 0) ++slots_by_bit_[summary_bit_of(slot)];
    summary_ |= uint64_t{1} << summary_bit_of(slot);
    undefined->lanes |= lanes;
    return *undefined;
  }

  void define_all() {
    for (Slot slot = 0; any(); slot += 4) define(slot, kAllLanes);
  }

 private:
  uint64_t summary_ = 0;  // Of the slots that have undefined lanes.
  std::vector<std::unique_ptr<UndefinedBits>> by_slot_;
  std::array<uint32_t, 64> slots_by_bit_{};
};

// A mask of the bits that a value of this type has.
inline uint64_t bits_in(Type type) {
  return type == Type::pred ? 1 : ~uint64_t{0} >> (64 - 8 * ptx::size_of(type));
}

}  // namespace warpcheck::machine
