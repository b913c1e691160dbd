// Global memory: allocations, and the addresses that they are given.
#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "machine/region.hpp"
#include "machine/zeroed_buffer.hpp"

namespace warpcheck::machine {

class Observer;
struct Site;

// Where something was asked for, innermost first: by host code or by a kernel.
struct CallStack {
  std::vector<void*> host;
  std::vector<const Site*> device;
};

enum class MemoryKind : uint8_t { device, managed, pinned, registered, variable, constant, heap, array };

// What an observer keeps with an allocation while it lives.
struct alignas(kCacheLine) Attachment {
  virtual ~Attachment() = default;
};

struct AllocationRequest {
  MemoryKind kind = MemoryKind::device;
  uint64_t size = 0;
  int device = 0;
  CallStack made_at;
  const ptx::Variable* variable = nullptr;
};

// What a program's own allocator has handed out of an allocation.
struct Piece : Region {
  std::string name;
  bool is_freed = false;
  CallStack made_at;
  CallStack freed_at;
};

struct alignas(kCacheLine) Allocation {
  Region region;
  MemoryKind kind = MemoryKind::device;
  int device = 0;
  std::atomic<bool> is_freed = false;
  CallStack made_at;
  CallStack freed_at;
  std::array<std::unique_ptr<Attachment>, 4> attachments;  // See Memory::attach.
  ZeroedBuffer storage;
  std::map<uint64_t, Piece> pieces;  // By address. They change only while no kernel is executing.

  // The piece at this address or else the nearest, or null.
  const Piece* piece_near(uint64_t address) const;

  // Host code reaches such memory at its own address, unseen.
  bool is_host_visible() const {
    return kind == MemoryKind::managed || kind == MemoryKind::pinned || kind == MemoryKind::registered;
  }
};

// Every method may be called from any thread. An Allocation stays valid until the next collect().
class Memory {
 public:
  static constexpr uint64_t kAlignment = 512;

  explicit Memory(uint64_t capacity);
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory();

  // Reserves a place in `attachments`, which `make` fills for each new allocation.
  size_t attach(std::function<std::unique_ptr<Attachment>(const Allocation&)> make);

  // Null when there is no room.
  Allocation* allocate(AllocationRequest request);
  // Null when the range overlaps memory that is known already.
  Allocation* register_host(void* start, AllocationRequest request);
  void free(Allocation& allocation, CallStack freed_at);
  // Gives back the storage of freed allocations. No kernel may be executing.
  void collect();

  // The allocation, live or freed, at or just around this address.
  Allocation* find(uint64_t address) const {
    const uint64_t offset = address - arena_;
    if (offset >= arena_size_) return find_registered(address);
    return granules_.data<std::atomic<Allocation*>>()[offset >> kGranuleBits].load(std::memory_order_acquire);
  }
  // The allocation that an address most likely strayed from; null for an address of the host's.
  Allocation* nearest(uint64_t address) const;
  bool is_device_address(uint64_t address) const { return address - arena_ < arena_size_; }

  std::vector<Allocation*> live_allocations() const;
  uint64_t capacity() const { return capacity_; }
  uint64_t used() const { return used_; }
  uint64_t heap_used() const { return heap_used_; }

 private:
  static constexpr int kGranuleBits = 22;
  using Allocations = std::map<uint64_t, std::unique_ptr<Allocation>>;

  Allocation* find_registered(uint64_t address) const;
  uint64_t place(uint64_t size);
  Allocation* add(Allocations& allocations, std::unique_ptr<Allocation> allocation,
                  AllocationRequest request);
  void point_granules(const Region& region, Allocation* allocation);
  Allocations::iterator forget(Allocations::iterator freed);

  const uint64_t capacity_;
  uint64_t arena_ = 0;
  uint64_t arena_size_;
  ZeroedBuffer granules_;
  std::atomic<uint64_t> used_ = 0;
  std::atomic<uint64_t> heap_used_ = 0;

  mutable std::mutex mutex_;
  uint64_t cursor_ = 0;
  uint64_t placed_ = 0;
  Allocations allocations_;
  Allocations registered_;
  std::deque<uint64_t> quarantine_;
  std::vector<Allocation*> uncollected_;
  std::vector<std::unique_ptr<Allocation>> forgotten_;
  std::vector<std::function<std::unique_ptr<Attachment>(const Allocation&)>> attachers_;
};

}  // namespace warpcheck::machine
