// Reduces an access to what the race check needs of it: its strength, its place in the kernel and its epoch.
#pragma once

#include "detect/race/access_check.hpp"
#include "detect/race/places.hpp"

namespace warpcheck::detect {

class AccessClassifier {
 public:
  AccessClassifier(Places& places, size_t op_count, bool is_volatile_strict, bool kernel_orders_memory)
      : places_(places),
        is_volatile_strict_(is_volatile_strict),
        kernel_orders_memory_(kernel_orders_memory),
        recent_places_(std::bit_ceil(std::clamp(op_count, kFewestRecent, kMostRecent))),
        recent_mask_(recent_places_.size() - 1) {}

  WarpAccess classify(const machine::Access& access, uint64_t packed_epoch) {
    using machine::Action;
    const Strength strength = strength_of(access);
    const Action action = access.mode.action;
    return {.record = Record(action != Action::read, strength, place_of(access), packed_epoch),
            .lanes = access.lanes,
            .used_bytes = access.used_bytes(),  // Exemption::widened_load leaves some out.
            .size = access.mode.size,
            .warp = static_cast<uint8_t>(access.warp.index()),
            .pattern = access.pattern,
            .observes = strength != Strength::weak && action != Action::write && access.mode.is_result_used,
            .is_volatile_store = strength != Strength::weak && action == Action::write &&
                                 access.mode.ordering == machine::Ordering::volatile_};
  }

  static bool is_plain_read(machine::AccessMode mode) {
    return mode.action == machine::Action::read && !mode.is_strong() && !mode.has_condition_of_use;
  }
  // The same for such a read.
  static WarpAccess classify_plain_read(const machine::Access& read, uint32_t place, uint64_t packed_epoch) {
    return {.record = Record(false, Strength::weak, place, packed_epoch),
            .lanes = read.lanes,
            .used_bytes = read.used_bytes(),
            .size = read.mode.size,
            .warp = static_cast<uint8_t>(read.warp.index()),
            .pattern = read.pattern};
  }

  // 0 if the place would have to be looked up.
  uint32_t known_place_of(const machine::Access& access) {
    const uint64_t key = key_of(access);
    const auto& [cached_key, number] = recent_place(key);
    return cached_key == key ? number : 0;
  }

  // This is Exemption::hoisted_load. Returns false if no lane is left.
  static bool keep_lanes_that_use(const machine::Access& load, WarpAccess& checked) {
    using enum machine::Access::Pattern;
    checked.lanes &= load.warp.predicate(load.op.site->operands.back().slot);
    if (checked.lanes != load.lanes && checked.pattern == contiguous) checked.pattern = scattered;
    return checked.lanes != 0;
  }

 private:
  // A function has places of its own for each chain of calls that leads to it.
  static constexpr size_t kFewestRecent = 256;
  static constexpr size_t kMostRecent = 4096;

  Strength strength_of(const machine::Access& access) const {
    using machine::Ordering;
    if (access.mode.ordering == Ordering::weak) return Strength::weak;
    if (access.mode.ordering != Ordering::volatile_) {
      // All that can reach shared memory are in its cluster. In global memory, RaceWatch looks at that scope
      // again.
      const bool is_wide =
          access.mode.scope >= machine::Scope::device ||
          (access.mode.scope == machine::Scope::cluster && access.region->space == machine::Space::shared &&
           access.warp.block().launch().shares_shared_memory());
      return is_wide ? Strength::device : Strength::block;
    }
    if (is_volatile_strict_) return Strength::weak;
    // Exemption::volatile_global
    if (access.region->space == machine::Space::global) return Strength::device;
    // Exemption::volatile_shared_flag
    return kernel_orders_memory_ ? Strength::other_warps : Strength::weak;
  }

  static uint64_t key_of(const machine::Access& access) {
    return hash_of_pointer(&access.op) ^ access.warp.frame().trail ^
           static_cast<uint64_t>(access.mode.action);
  }
  std::pair<uint64_t, uint32_t>& recent_place(uint64_t key) {
    return recent_places_[key / sizeof(machine::Op) & recent_mask_];
  }

  // Places takes a lock, so recent answers are cached.
  uint32_t place_of(const machine::Access& access) {
    const uint64_t key = key_of(access);
    auto& [cached_key, number] = recent_place(key);
    if (cached_key != key) [[unlikely]] {
      number = places_.number_of(access);
      cached_key = key;
    }
    return number;
  }

  Places& places_;
  const bool is_volatile_strict_;
  const bool kernel_orders_memory_;
  std::vector<std::pair<uint64_t, uint32_t>> recent_places_;
  const size_t recent_mask_;
};

}  // namespace warpcheck::detect
