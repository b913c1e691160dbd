// Global memory: the life of an allocation, from a range with no storage to one that has been freed.
#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <optional>

#include "machine/address_space.hpp"

namespace warpcheck::machine {

class Observer;

struct AllocationRequest {
  MemoryKind kind = MemoryKind::device;
  uint64_t size = 0;
  int device = 0;
  CallStack made_at;
  const ptx::Variable* variable = nullptr;
  std::shared_ptr<const Grants> grants;
  bool is_stream_ordered = false;
};

// Every method may be called from any thread. An Allocation stays valid until the next collect(). Methods
// that make storage throw std::bad_alloc when the machine itself has no room.
class Memory {
 public:
  static constexpr uint64_t kAlignment = AddressSpace::kAlignment;

  // Each device holds this many bytes, and there may be as much host-visible memory again.
  explicit Memory(uint64_t capacity) : capacity_(capacity) {}

  // Reserves a place in `attachments`, which `make` fills whenever an allocation gets new storage.
  size_t attach(std::function<std::unique_ptr<Attachment>(const Allocation&)> make);

  // A range with storage. Null when the device has no room.
  Allocation* allocate(AllocationRequest request);
  // A range of device memory with no storage, which counts as freed until it is backed. It keeps its address
  // for good. Null when the device could never hold it.
  Allocation* reserve(AllocationRequest request);
  // Gives a reserved range fresh storage. No kernel may be executing.
  void back(Allocation& allocation);
  // Addresses that take none of the device's memory. Null when there are not enough.
  Allocation* make_reservation(AllocationRequest request, uint64_t alignment);
  // Null when the range overlaps memory that is known already.
  Allocation* register_host(void* start, AllocationRequest request);
  void free(Allocation& allocation, CallStack freed_at);

  // Gives back the storage of freed allocations. No launch may be under way.
  void collect();
  // Lets the storage of freed heap blocks be used again. Launches may be under way, but must be paused.
  void trim();

  // The allocation, live or freed, at or just around this address.
  Allocation* find(uint64_t address) const {
    return addresses_.contains(address) ? addresses_.find(address) : find_registered(address);
  }
  // The allocation that an address most likely strayed from; null for an address of the host's.
  Allocation* nearest(uint64_t address) const;
  bool is_device_address(uint64_t address) const { return addresses_.contains(address); }
  std::vector<Allocation*> live_allocations() const;

  uint64_t capacity() const { return capacity_; }
  uint64_t used_on(int device) const;
  uint64_t heap_used() const { return heap_used_; }
  // How many blocks kernels on the device have taken from its heap so far.
  uint64_t heap_blocks_made(int device) const;

  // A request that got no memory explains the null pointers that come after it.
  void note_failure(AllocationRequest request);
  std::optional<AllocationRequest> latest_failure() const;

 private:
  struct Usage {
    uint64_t bytes = 0;
    uint64_t heap_blocks_made = 0;
  };
  // The storage of a freed heap block. A launch can free any number, so the next blocks use it again.
  struct SpareBlock {
    std::shared_ptr<Storage> storage;
    Attachments attachments;
  };

  uint64_t& bytes_used_by(MemoryKind kind, int device);
  void give_storage(Allocation& allocation, std::shared_ptr<Storage> storage);
  void give_heap_storage(Allocation& block);
  Allocation* find_registered(uint64_t address) const;

  const uint64_t capacity_;
  AddressSpace addresses_;
  std::atomic<uint64_t> heap_used_ = 0;

  mutable std::mutex mutex_;
  mutable std::map<int, Usage> usage_;  // By device.
  uint64_t host_visible_bytes_ = 0;
  AddressSpace::Allocations registered_;
  std::vector<std::unique_ptr<Allocation>> unregistered_;
  std::vector<uint64_t> uncollected_;                         // The addresses of freed allocations.
  std::vector<uint64_t> freed_blocks_;                        // The same for heap blocks.
  std::map<uint64_t, std::vector<SpareBlock>> spare_blocks_;  // By the size of their storage.
  std::optional<AllocationRequest> latest_failure_;
  std::vector<std::function<std::unique_ptr<Attachment>(const Allocation&)>> attachers_;
};

}  // namespace warpcheck::machine
