// A habit is an op's way of accessing one object again and again with a whole warp, the lanes always the same
// distances apart. Such an access is the habit's first one moved by some bytes, which is its shift. Its
// bounds take one comparison, and each observer works out beforehand all that does not depend on the shift.
#pragma once

#include "machine/access.hpp"
#include "machine/vectors.hpp"

namespace warpcheck::machine {

// What one observer does for the accesses of one habit.
class HabitWatch {
 public:
  virtual ~HabitWatch() = default;

  // Comes before the access, whose operands are all defined. If any watch returns false, the access is shown
  // to every observer in the usual way, so it must do no harm to have seen it twice.
  virtual bool admits(uint32_t warp, int64_t shift) = 0;
  // Only for a watch that was added as the holder of locks. It comes after each access that it admitted.
  virtual void release() {}
};

class Habit {
 public:
  Habit(const Access& first, const Reach& reach);

  // Each returns false if there is no room for the watch.
  bool add(std::unique_ptr<HabitWatch> watch);
  bool add_holder_of_locks(std::unique_ptr<HabitWatch> watch);

  // Those of the first access.
  const Offsets& offsets() const { return offsets_; }
  Access::Pattern pattern() const { return pattern_; }
  // Where the offsets from the base start, for this shift.
  std::byte* data(int64_t shift) const { return data_ + shift; }
  uint32_t take_count_of_uses() { return std::exchange(uses_, 0); }

  // Whether the warp's access follows the habit and is admitted. If so, the caller moves its bytes and then
  // calls `finish`.
  template <size_t Size>
  [[gnu::always_inline]] bool begin(const Op& op, const Warp& warp, size_t address_operand, int64_t& shift) {
    if (op_ != &op || warp.active() != kAllLanes || warp.frame().trail != trail_) return false;
    const Slot slot = op.slots[address_operand];
    if (!(is_narrow_ ? matches<Words>(warp.lanes<uint32_t>(slot), narrow_.data(), shift)
                     : matches<LongWords>(warp.lanes<uint64_t>(slot), wide_.data(), shift)) ||
        static_cast<uint64_t>(shift + room_below_) > room_ || shift % Size != 0 ||
        is_freed_->load(std::memory_order_relaxed) || may_be_undefined(op, warp))
      return false;
    if (!region_->is_unwatched) {
      for (const auto* watch = watches_.data(); *watch != nullptr; ++watch) {
        if (!(*watch)->admits(warp.index(), shift)) return false;
      }
      if (holder_ != nullptr && !holder_->admits(warp.index(), shift)) return false;
    }
    ++uses_;
    return true;
  }
  void finish() const {
    if (holder_ != nullptr) holder_->release();
  }

 private:
  template <class Vector, class Address>
  [[gnu::always_inline]] static bool matches(const Address* addresses, const Address* firsts,
                                             int64_t& shift) {
    const Address moved = addresses[0] - firsts[0];
    shift = static_cast<std::make_signed_t<Address>>(moved);
    Vector strays{};
#pragma GCC unroll 8
    for (size_t lane = 0; lane < kWarpSize; lane += sizeof(Vector) / sizeof(Address))
      strays |= (vector_at<Vector>(firsts + lane) + moved) ^ vector_at<Vector>(addresses + lane);
    return !has_any_bit(strays);
  }

  // The values of the address operand in the first access.
  union {
    alignas(kCacheLine) PerLane<uint64_t> wide_;
    PerLane<uint32_t> narrow_;
  };
  const Op* op_;
  uint64_t trail_;
  uint64_t room_below_;  // How far the access may move down,
  uint64_t room_;        // and how far up from there.
  const std::atomic<bool>* is_freed_;
  const Region* region_;
  std::byte* data_;
  uint32_t uses_ = 0;
  bool is_narrow_;
  Access::Pattern pattern_;
  std::array<std::unique_ptr<HabitWatch>, 4> watches_;  // The last stays null.
  std::unique_ptr<HabitWatch> holder_;
  Offsets offsets_;
};

}  // namespace warpcheck::machine
