// Postpones the checks of one shared array for as long as its accesses cannot conflict. Usually that lasts
// until the block's next barrier, and they are never checked at all.
//
// Most kernels make the same accesses in block after block, and in turn after turn of a loop. So a log that
// has passed the screen is kept as a precedent, and accesses that repeat it need neither log nor screen.
#pragma once

#include <unordered_map>

#include "detect/race/logged_access.hpp"
#include "detect/race/screen.hpp"

namespace warpcheck::detect {

// The bytes that the arrays of one block may still take.
struct LogBudget {
  size_t for_logs = 4 << 20;
  size_t for_precedents = 256 << 10;
};

class PostponedArray {
 public:
  enum class Stage : uint8_t {
    untouched,
    repeating,   // The accesses so far are the start of a precedent.
    unwritten,   // Reads are only logged.
    updated,     // There have been only atomic updates, which are only logged too.
    unscreened,  // The log may hold writes that the screen has not seen.
    screened,    // Accesses are logged, and have all passed the screen.
    checked,     // The log has been replayed, and accesses are checked as they come.
  };

  Stage stage() const { return stage_; }
  // Starts afresh if the block has passed a barrier since the array was last touched.
  void keep_up_with(uint32_t generation, LogBudget& budget) {
    if (generation_ == generation) return;
    if (stage_ == Stage::screened) keep_as_precedent(budget);
    generation_ = generation;
    stage_ = Stage::untouched;
    used_ = 0;
  }

  // Must see each access first, until it returns false.
  [[gnu::always_inline]] bool repeats(const WarpAccess& access, const machine::Offsets& offsets,
                                      HappensBefore::Floors floors, const EpochPacking& packing) {
    if (stage_ == Stage::untouched) choose_precedent(access, offsets, floors, packing);
    if (stage_ != Stage::repeating) return false;
    if (used_ != precedent_.size()) {
      const auto& next = *reinterpret_cast<const LoggedAccess*>(&precedent_[used_]);
      if (next.access.record.bits() + later_bits_ == access.record.bits() &&
          next.has_bytes_of(access, offsets) && since_barrier(next.floors) == since_barrier(floors)) {
        used_ += next.size();
        return true;
      }
    }
    part_from_precedent(floors.block);
    return false;
  }

  // False if the log, with the access, would have only one kind of access, and that commutes.
  bool needs_screen_for(const WarpAccess& access) {
    if (!access.record.is_write()) return stage_ != Stage::unwritten;
    if (!Screen::is_atomic(access)) return true;
    if (stage_ == Stage::unwritten && used_ == 0) stage_ = Stage::updated;
    return stage_ != Stage::updated;
  }
  bool has_room() const { return used_ + LoggedAccess::kLargest <= log_.size(); }
  // Returns false if the budget is too small.
  bool grow(LogBudget& budget);
  [[gnu::always_inline]] void log(const WarpAccess& access, HappensBefore::Floors floors,
                                  const machine::Offsets& offsets) {
    auto& logged = *reinterpret_cast<LoggedAccess*>(log_.data() + used_);
    logged.set(access, floors, offsets, 0);
    used_ += logged.size();
  }

  // Returns false if the access may conflict with one in the log.
  bool screen(const machine::Region& array, const WarpAccess& checked, const machine::Offsets& offsets,
              const HappensBefore& order, const EpochPacking& packing) {
    const uint32_t alignment = 1U << std::countr_zero(array.address | checked.size);
    if ((stage_ != Stage::screened || !screen_.fits(alignment)) && !screen_log(array, alignment, packing))
      return false;
    return screen_.passes(checked, offsets, order.time_of(checked.warp), order.floors_of(checked.warp));
  }

  void replay(const Shadow& shadow, const CheckRules& rules);

 private:
  static uint32_t since_barrier(HappensBefore::Floors floors) {
    return std::max(floors.warp, floors.block) - floors.block;
  }

  void choose_precedent(const WarpAccess& first, const machine::Offsets& offsets,
                        HappensBefore::Floors floors, const EpochPacking& packing);
  // Makes the log what it would have been with no precedent.
  void part_from_precedent(uint32_t block_floor);
  void keep_as_precedent(LogBudget& budget);
  // Starts the screen with all that is in the log.
  bool screen_log(const machine::Region& array, uint32_t alignment, const EpochPacking& packing);

  uint32_t generation_ = 0;
  Stage stage_ = Stage::untouched;
  size_t used_ = 0;
  std::span<const std::byte> precedent_;
  uint64_t later_bits_ = 0;  // What the records have gained since the precedent, since time has passed.
  uint64_t key_ = 0;         // A hash of the first access.
  machine::ZeroedBuffer log_;
  Screen screen_;
  std::unordered_map<uint64_t, std::vector<std::byte>> precedents_;  // By key.
};

}  // namespace warpcheck::detect
