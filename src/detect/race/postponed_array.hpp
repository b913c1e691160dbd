// Postpones the checks of one shared array for as long as its accesses cannot conflict. Usually that lasts
// until the block's next barrier, and they are never checked at all.
#pragma once

#include "detect/race/logged_access.hpp"
#include "detect/race/screen.hpp"

namespace warpcheck::detect {

class PostponedArray {
 public:
  enum class Stage : uint8_t {
    unwritten,  // Reads are only logged.
    screened,   // Accesses are logged, and have all passed the screen.
    checked,    // The log has been replayed, and accesses are checked as they come.
  };

  Stage stage() const { return stage_; }
  // Starts afresh if the block has passed a barrier since the array was last touched.
  void keep_up_with(uint32_t generation) {
    if (generation_ == generation) return;
    generation_ = generation;
    stage_ = Stage::unwritten;
    used_ = 0;
  }

  bool has_room() const { return used_ + LoggedAccess::kLargest <= log_.size(); }
  // Takes the room from a budget. Returns false if that is too small.
  bool grow(size_t& budget) {
    const size_t added = std::max(log_.size(), kFirstLogSize);
    if (added > budget) return false;
    budget -= added;
    machine::ZeroedBuffer larger(log_.size() + added);
    std::copy_n(log_.data(), used_, larger.data());
    log_ = std::move(larger);
    return true;
  }
  [[gnu::always_inline]] void log(const WarpAccess& access, HappensBefore::Floors floors,
                                  const machine::Offsets& offsets) {
    auto& logged = *reinterpret_cast<LoggedAccess*>(log_.data() + used_);
    logged.set(access, floors, offsets, 0);
    used_ += logged.size();
  }

  // Returns false if the access may conflict with one in the log.
  bool screen(const machine::Access& access, const WarpAccess& checked, const HappensBefore& order,
              const EpochPacking& packing) {
    const uint32_t alignment = 1U << std::countr_zero(access.region->address | checked.size);
    if ((stage_ == Stage::unwritten || !screen_.fits(alignment)) &&
        !screen_log(*access.region, alignment, packing))
      return false;
    return screen_.passes(checked, access.offsets, order.time_of(checked.warp),
                          order.floors_of(checked.warp));
  }

  void replay(const Shadow& shadow, const CheckRules& rules) {
    Replay replay(shadow, rules);
    for_each_logged({log_.data(), used_}, std::ref(replay));
    stage_ = Stage::checked;
  }

 private:
  static constexpr size_t kFirstLogSize = 4096;

  // Starts the screen with all that is in the log.
  bool screen_log(const machine::Region& array, uint32_t alignment, const EpochPacking& packing);

  uint32_t generation_ = 0;
  Stage stage_ = Stage::unwritten;
  size_t used_ = 0;
  machine::ZeroedBuffer log_;
  Screen screen_;
};

inline bool PostponedArray::screen_log(const machine::Region& array, uint32_t alignment,
                                       const EpochPacking& packing) {
  const std::span<const std::byte> log(log_.data(), used_);
  for_each_logged(log, [&](const LoggedAccess& logged) {
    alignment = std::min<uint32_t>(alignment, logged.access.size);
  });
  if (!screen_.fits(alignment)) screen_.refine(array.size, alignment);
  screen_.restart();
  stage_ = Stage::screened;
  bool passes = true;
  for_each_logged(log, [&](const LoggedAccess& logged) {
    passes = passes && screen_.passes(logged.access, logged.offsets_of(0),
                                      packing.epoch_of(logged.access.record, 0).time, logged.floors);
  });
  return passes;
}

}  // namespace warpcheck::detect
