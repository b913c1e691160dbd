// Finds writes to the source of a bulk store, and any use of its target, before the wait that allows them.
// An access that comes after the wait but is not ordered with it is left to the race check.
#pragma once

#include <map>

#include "detect/target.hpp"

namespace warpcheck::detect {

// A launch's bulk stores whose writes have not been awaited, by the address of their targets.
struct StoresInFlight {
  std::mutex mutex;
  struct Range {
    uint32_t size;
    std::shared_ptr<const machine::BulkStore> store;
  };
  std::map<uint64_t, Range> by_target;
};

// Once a launch has ended: warns of the stores whose blocks exited before they had been read.
void report_stores_left(const StoresInFlight& in_flight, const Launch& launch, Reporter& reporter);

// Watches one block at a time.
class UnawaitedStores {
 public:
  UnawaitedStores(StoresInFlight& in_flight, Reporter& reporter, Targets& targets)
      : in_flight_(in_flight), reporter_(reporter), targets_(targets) {}

  void on_start() { reading_.clear(); }
  void on_bulk_store(const std::shared_ptr<const machine::BulkStore>& store);
  // Returns true if the access writes a source that is still being read.
  bool check_shared(const machine::Access& access);
  void check_global(const machine::Access& access);

 private:
  void report(const machine::Access& access, Lanes lanes, const machine::BulkStore& store);

  StoresInFlight& in_flight_;
  Reporter& reporter_;
  Targets& targets_;
  std::vector<std::shared_ptr<const machine::BulkStore>>
      reading_;  // The block's stores whose reads have not been awaited.
};

}  // namespace warpcheck::detect
