// What each global flag tells its readers about other blocks' reads. It serves
// Exemption::overwrite_after_flag.
#pragma once

#include <atomic>

#include "detect/race/spin_lock.hpp"
#include "detect/race/vector_clock.hpp"
#include "detect/race/word_table.hpp"
#include "machine/access.hpp"

namespace warpcheck::detect {

// Here a clock's keys are blocks, and each time is that of a barrier before which the block's reads are done.
// Every method may be called from any thread.
class FinishedReads {
 public:
  void on_store(const machine::Access& store, const VectorClock& known) {
    if (known.empty()) return;
    if (!has_any_) has_any_ = true;
    for_each_flag(store, store.lanes, [&](Table& table, uint64_t flag) { table[flag].join(known); });
  }

  void on_load(const machine::Access& load, VectorClock& known) {
    if (!has_any_) return;
    const bool is_uniform = load.pattern == machine::Access::Pattern::uniform;
    for_each_flag(load, is_uniform ? load.lanes & (0 - load.lanes) : load.lanes,
                  [&](Table& table, uint64_t flag) {
                    if (const VectorClock* found = table.find(flag)) known.join(*found);
                  });
  }

 private:
  using Table = WordTable<VectorClock>;

  // Workers that use different flags seldom wait for each other.
  struct alignas(machine::kCacheLine) Part {
    SpinLock lock;
    Table by_flag;
  };

  template <class Visit>
  void for_each_flag(const machine::Access& access, machine::Lanes lanes, Visit visit) {
    Part* locked = nullptr;
    for (const int lane : machine::EachLane(lanes)) {
      const uint64_t flag = (access.region->address + access.offsets[lane]) / 4;
      if (Part& part = parts_[flag / 32 % parts_.size()]; &part != locked) {
        if (locked != nullptr) locked->lock.unlock();
        (locked = &part)->lock.lock();
      }
      visit(locked->by_flag, flag);
    }
    if (locked != nullptr) locked->lock.unlock();
  }

  std::atomic<bool> has_any_ = false;
  std::array<Part, 16> parts_;
};

}  // namespace warpcheck::detect
