// One worker's relaxed atomic updates of global integers whose old values are not used. Such updates commute,
// so the worker merges those of each word and applies them later. That keeps workers from fighting over the
// cache line.
#pragma once

#include "machine/observer.hpp"

namespace warpcheck::machine {

class PendingUpdates final : public BlockObserver {
 public:
  using Apply = void (*)(std::byte* word, uint64_t operand);

  // Call this before adding the updates of an access's lanes.
  void begin(const Access& access);
  template <class Merge>
  void add(std::byte* word, uint64_t operand, Apply apply, Merge merge) {
    const size_t index = reinterpret_cast<uintptr_t>(word) / sizeof(uint32_t) % kSlots;
    Update& update = updates_[index];
    if (update.word == word) {
      update.operand = merge(update.operand, operand);
      return;
    }
    update.word != nullptr ? update.apply(update.word, update.operand) : used_.push_back(index);
    update = {word, operand, apply};
  }
  void flush();

  // Applies the pending updates before any access that could notice that they are missing.
  void before_access(Access& access) override;
  bool watch_habit(const Access& first, Habit& habit) override;
  bool needs_reads_of(const Region& /*array*/) override { return false; }
  bool skips(AccessEvent event) const override { return event >= AccessEvent::after_read; }

 private:
  static constexpr size_t kSlots = 4096;
  static constexpr size_t kMostTargets = 8;

  class Watch;

  struct Update {
    std::byte* word = nullptr;
    uint64_t operand = 0;
    Apply apply = nullptr;
  };

  // An allocation has one kind of update pending at a time.
  struct Target {
    const Region* region;
    Handler kind;
  };

  std::vector<Update> updates_;
  std::vector<uint16_t> used_;
  std::vector<Target> targets_;
};

// Whether the access is such an update. The caller must also check that the kernel allows them.
bool can_be_pending(const Access& access);

}  // namespace warpcheck::machine
