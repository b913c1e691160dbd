// What the checks keep in one of the program's contexts. Its methods need that context to be current.
#pragma once

#include <optional>
#include <span>

#include "gpu/memory.hpp"

namespace warpcheck::gpu {

class Context {
 public:
  explicit Context(Memory& memory);

  CUcontext handle() const { return handle_; }
  uint64_t number() const { return number_; }
  int arch() const { return arch_; }
  Memory& memory() const { return memory_; }

  void add_variable(uint64_t address, uint64_t size) const;
  // True the first time. Units are kept for good.
  bool meets(const rewrite::Unit& unit) { return units_met_.insert(&unit).second; }

  // These throw DriverError.
  CUmodule compile(const std::string& text) const;
  // Zeroed slots, and their address on the device.
  std::pair<std::span<rewrite::FaultSlot>, uint64_t> take_slots(size_t count);
  Table& table();
  // Adds the heap of `malloc` to the memory. After that its size cannot be changed, as after any use.
  void find_heap();

  bool has_table() const { return table_.has_value(); }
  // There is none before the first slots.
  uint64_t signal_on_device() const { return signal_on_device_; }
  // Whether a slot has changed since the last call. These three need no context.
  bool take_signal();
  void end();
  void end_after_fork() {
    end();
    signal_ = nullptr;
  }

  bool has_ended = false;
  bool may_have_heap = false;

 private:
  Memory& memory_;
  CUcontext handle_ = nullptr;
  const uint64_t number_ = number_of_context();
  int arch_ = 0;
  std::optional<SharedPages> pages_;  // The latest, from which slots are taken.
  std::span<rewrite::FaultSlot> free_slots_;
  uint32_t* signal_ = nullptr;
  uint64_t signal_on_device_ = 0;
  std::optional<Table> table_;
  std::set<const rewrite::Unit*> units_met_;
  bool has_found_heap_ = false;
};

}  // namespace warpcheck::gpu
