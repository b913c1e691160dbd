// Which bits of a frame's registers hold no defined value.
#pragma once

#include <memory>
#include <vector>

#include "machine/code.hpp"
#include "machine/lanes.hpp"

namespace warpcheck::machine {

// An observer's own number for where an undefined value came from. The machine only adds kComputed,
// once the value has been through arithmetic and is no longer a mere copy.
using Origin = uint32_t;
inline constexpr Origin kComputed = Origin{1} << 31;

struct Taint {
  Lanes lanes = 0;  // The arrays mean nothing for the others.
  PerLane<uint64_t> bits{};
  PerLane<Origin> origins{};
};

class RegisterShadow {
 public:
  bool any() const { return tainted_ != 0; }

  // Null if the slot is defined in all of these lanes.
  const Taint* find(Slot slot, Lanes lanes) const {
    const Taint* taint = is_constant(slot) || slot / 4 >= taints_.size() ? nullptr : taints_[slot / 4].get();
    return taint != nullptr && (taint->lanes & lanes) != 0 ? taint : nullptr;
  }

  void define(Slot slot, Lanes lanes) {
    if (find(slot, lanes) == nullptr) return;
    if ((taints_[slot / 4]->lanes &= ~lanes) == 0) --tainted_;
  }

  void spoil(Slot slot, int lane, uint64_t bits, Origin origin) {
    if (bits == 0) return;
    if (slot / 4 >= taints_.size()) taints_.resize(slot / 4 + 1);
    std::unique_ptr<Taint>& taint = taints_[slot / 4];
    if (!taint) taint = std::make_unique<Taint>();
    if (taint->lanes == 0) ++tainted_;
    taint->lanes |= lane_bit(lane);
    taint->bits[lane] = bits;
    taint->origins[lane] = origin;
  }

  void define_all() {
    for (Slot slot = 0; any(); slot += 4) define(slot, kAllLanes);
  }

 private:
  std::vector<std::unique_ptr<Taint>> taints_;
  uint32_t tainted_ = 0;
};

// The bits that a value of this type has.
inline uint64_t bits_in(Type type) {
  return type == Type::pred ? 1 : ~uint64_t{0} >> (64 - 8 * ptx::size_of(type));
}

}  // namespace warpcheck::machine
