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
  PerLane<uint64_t> bits{};
  PerLane<Origin> origins{};
};

class RegisterShadow {
 public:
  bool any() const { return undefined_slots_ != 0; }

  // Null if the slot is defined in all of these lanes.
  const UndefinedBits* find(Slot slot, Lanes lanes) const {
    const UndefinedBits* undefined =
        is_constant(slot) || slot / 4 >= by_slot_.size() ? nullptr : by_slot_[slot / 4].get();
    return undefined != nullptr && (undefined->lanes & lanes) != 0 ? undefined : nullptr;
  }

  void define(Slot slot, Lanes lanes) {
    if (find(slot, lanes) == nullptr) return;
    if ((by_slot_[slot / 4]->lanes &= ~lanes) == 0) --undefined_slots_;
  }

  void undefine(Slot slot, int lane, uint64_t bits, Origin origin) {
    if (bits == 0) return;
    if (slot / 4 >= by_slot_.size()) by_slot_.resize(slot / 4 + 1);
    std::unique_ptr<UndefinedBits>& undefined = by_slot_[slot / 4];
    if (!undefined) undefined = std::make_unique<UndefinedBits>();
    if (undefined->lanes == 0) ++undefined_slots_;
    undefined->lanes |= lane_bit(lane);
    undefined->bits[lane] = bits;
    undefined->origins[lane] = origin;
  }

  void define_all() {
    for (Slot slot = 0; any(); slot += 4) define(slot, kAllLanes);
  }

 private:
  std::vector<std::unique_ptr<UndefinedBits>> by_slot_;
  uint32_t undefined_slots_ = 0;
};

// A mask of the bits that a value of this type has.
inline uint64_t bits_in(Type type) {
  return type == Type::pred ? 1 : ~uint64_t{0} >> (64 - 8 * ptx::size_of(type));
}

}  // namespace warpcheck::machine
