// What the check of definedness does for the accesses of a habit. A read of anything undefined is refused.
#pragma once

#include "detect/touched_bytes.hpp"
#include "detect/uninitialized_shadow.hpp"
#include "machine/habit.hpp"

namespace warpcheck::detect {

class GlobalReadHabit final : public machine::HabitWatch {
 public:
  GlobalReadHabit(const machine::Access& first, const machine::Habit& habit,
                  const Uninitialized::Shadow& shadow, DefinedPrefix& prefix)
      : shadow_(shadow),
        prefix_(prefix),
        object_(*first.object),
        region_(*first.region),
        touched_(first, habit.offsets()) {}

  bool admits(uint32_t /*warp*/, int64_t shift) override {
    return shadow_.is_all_defined.load(std::memory_order_acquire) || prefix_.is_all_of(object_, shadow_) ||
           examine(shift);
  }

 private:
  [[gnu::noinline]] bool examine(int64_t shift) {
    prefix_.extend(region_, object_, shadow_);
    return touched_.are_defined_in(shadow_.bytes, shift);
  }

  const Uninitialized::Shadow& shadow_;
  DefinedPrefix& prefix_;
  const machine::Region& object_;
  const machine::Region& region_;
  const TouchedBytes touched_;
};

class GlobalWriteHabit final : public machine::HabitWatch {
 public:
  GlobalWriteHabit(const machine::Access& first, const machine::Habit& habit, Uninitialized::Shadow& shadow)
      : shadow_(shadow),
        kernel_(first.warp.block().launch().kernel()),
        is_alone_(!first.warp.block().launch().has_rivals()),
        touched_(first, habit.offsets()) {}

  bool admits(uint32_t /*warp*/, int64_t shift) override {
    if (shadow_.is_all_defined.load(std::memory_order_acquire)) return true;
    if (shadow_.latest_writer.load(std::memory_order_relaxed) != &kernel_) return false;
    touched_.define_in(shadow_.bytes, shift, is_alone_);
    return true;
  }

 private:
  Uninitialized::Shadow& shadow_;
  const machine::Kernel& kernel_;
  const bool is_alone_;
  const TouchedBytes touched_;
};

class SharedArrayHabit final : public machine::HabitWatch {
 public:
  // `prefix` is a length of the array that is known to be defined.
  SharedArrayHabit(const machine::Access& first, const machine::Habit& habit, Definedness<false>& bytes,
                   uint32_t& prefix)
      : prefix_(prefix),
        array_(*first.region),
        bytes_(bytes),
        reads_(first.mode.action == machine::Action::read),
        touched_(first, habit.offsets()) {}

  bool admits(uint32_t /*warp*/, int64_t shift) override { return prefix_ >= array_.size || examine(shift); }

 private:
  [[gnu::noinline]] bool examine(int64_t shift) {
    if (reads_)
      return extend_prefix(bytes_, array_, prefix_) ||
             touched_.are_defined_in(bytes_, array_.position + shift);
    touched_.define_in(bytes_, array_.position + shift, true);
    return true;
  }

  uint32_t& prefix_;
  const machine::Region& array_;
  Definedness<false>& bytes_;
  const bool reads_;
  const TouchedBytes touched_;
};

}  // namespace warpcheck::detect
