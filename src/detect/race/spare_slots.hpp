// Follows the words of device memory on which stores have raced, from launch to launch, until something reads
// or replaces them. It serves Exemption::unread_global_stores.
#pragma once

#include "detect/race/footprint.hpp"
#include "detect/race/unread_stores.hpp"
#include "detect/reporter.hpp"
#include "machine/memory.hpp"

namespace warpcheck::detect {

// A race is known by the number of its doubt.
class SpareSlots {
 public:
  SpareSlots(const machine::Memory& memory, Reporter& reporter) : memory_(memory), reporter_(reporter) {}

  // This group may be called from any worker.
  bool is_watching() const { return end_.load(std::memory_order_relaxed) != 0; }
  void add(uint64_t word_address, uint32_t bytes, uint64_t race);
  void note_read(const machine::Access& access) { take(access, true); }
  void note_replaced(const machine::Access& access) { take(access, false); }

  // The rest is called while no worker runs.
  Verdict verdict_on(uint64_t race) const;
  // After an operation that is no kernel.
  void note_transfer(Footprint& footprint);
  // For a kernel whose reads are not seen.
  void assume_all_read();
  // Reports the races whose words have been read since their launches ended.
  void report_read();
  // At the end of the process.
  void settle_all();

 private:
  enum class State : uint8_t {
    unread,
    passed_over,  // The program has since read other device memory.
    read,
  };

  void take(const machine::Access& access, bool is_read);
  void take(uint64_t address, uint32_t size, uint32_t bytes, bool is_read);
  void forget_freed();
  void update_bounds();

  const machine::Memory& memory_;
  Reporter& reporter_;
  std::mutex mutex_;
  UnreadStores words_;
  std::map<uint64_t, State> races_;
  // All words lie between these, which spares most accesses the lock.
  std::atomic<uint64_t> begin_ = 0;
  std::atomic<uint64_t> end_ = 0;
};

}  // namespace warpcheck::detect
