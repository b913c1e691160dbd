#include "machine/memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

namespace warpcheck::machine {
namespace {

constexpr uint64_t kArenaHint = 0x2000'0000'0000;
constexpr uint64_t kLargestArena = uint64_t{1} << 45;
constexpr uint64_t kSmallestArena = uint64_t{1} << 30;
constexpr size_t kMostQuarantined = size_t{1} << 18;
constexpr uint64_t kHeapGranularity = 16;

bool map_pages(const Region& region, int protection) {
  const auto page = static_cast<uint64_t>(getpagesize());
  const uint64_t start = region.address / page * page;
  const uint64_t end = round_up(region.address + region.size + kRegionSlack, page);
  return mmap(reinterpret_cast<void*>(start), end - start, protection,
              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0) != MAP_FAILED;
}

uint64_t heap_share(const Allocation& allocation) {
  return allocation.kind == MemoryKind::heap ? round_up(allocation.region.size, kHeapGranularity) : 0;
}

}  // namespace

const Piece* Allocation::piece_near(uint64_t address) const {
  const auto next = pieces.upper_bound(address);
  const Piece* after = next == pieces.end() ? nullptr : &next->second;
  if (next == pieces.begin()) return after;
  // Overruns are far more common than underruns, so the piece below gets the benefit of the doubt.
  const Piece& before = std::prev(next)->second;
  return after != nullptr && after->distance_to(address) * 4 < before.distance_to(address) ? after : &before;
}

// The arena is reserved and inaccessible, so a device pointer is never a valid host pointer by chance.
Memory::Memory(uint64_t capacity) : capacity_(capacity), arena_size_(kLargestArena) {
  for (;; arena_size_ /= 2) {
    void* arena = mmap(reinterpret_cast<void*>(kArenaHint), arena_size_, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    arena_ = reinterpret_cast<uint64_t>(arena);
    if (arena != MAP_FAILED) break;
    if (arena_size_ == kSmallestArena) {
      throw std::system_error(errno, std::generic_category(), "cannot reserve addresses for device memory");
    }
  }
  granules_ = ZeroedBuffer((arena_size_ >> kGranuleBits) * sizeof(void*));
}

Memory::~Memory() { munmap(reinterpret_cast<void*>(arena_), arena_size_); }

size_t Memory::attach(std::function<std::unique_ptr<Attachment>(const Allocation&)> make) {
  attachers_.push_back(std::move(make));
  return attachers_.size() - 1;
}

Allocation* Memory::allocate(AllocationRequest request) {
  const std::lock_guard lock(mutex_);
  if (request.size > capacity_ - used_) return nullptr;
  auto allocation = std::make_unique<Allocation>();
  Region& region = allocation->region;
  region = {.address = place(request.size), .size = request.size};
  allocation->kind = request.kind;
  if (region.address == 0) return nullptr;
  try {
    if (allocation->is_host_visible()) {
      if (!map_pages(region, PROT_READ | PROT_WRITE)) return nullptr;
      region.data = reinterpret_cast<std::byte*>(region.address);
    } else {
      allocation->storage = ZeroedBuffer(region.size + kRegionSlack, ZeroedBuffer::Use::dense);
      region.data = allocation->storage.data();
    }
    Allocation* added = add(allocations_, std::move(allocation), std::move(request));
    used_ += added->region.size;
    heap_used_ += heap_share(*added);
    point_granules(added->region, added);
    return added;
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

Allocation* Memory::register_host(void* start, AllocationRequest request) {
  const auto address = reinterpret_cast<uint64_t>(start);
  const std::lock_guard lock(mutex_);
  const auto after = registered_.lower_bound(address + request.size);
  if (is_device_address(address)) return nullptr;
  if (after != registered_.begin()) {
    const Region& before = std::prev(after)->second->region;
    if (before.address + before.size > address) return nullptr;
  }
  auto allocation = std::make_unique<Allocation>();
  allocation->region = {.address = address, .size = request.size, .data = static_cast<std::byte*>(start)};
  return add(registered_, std::move(allocation), std::move(request));
}

Allocation* Memory::add(Allocations& allocations, std::unique_ptr<Allocation> allocation,
                        AllocationRequest request) {
  allocation->kind = request.kind;
  allocation->device = request.device;
  allocation->made_at = std::move(request.made_at);
  allocation->region.space = request.kind == MemoryKind::constant ? Space::constant : Space::global;
  allocation->region.variable = request.variable;
  allocation->region.allocation = allocation.get();
  for (size_t index = 0; index < attachers_.size(); ++index) {
    allocation->attachments.at(index) = attachers_[index](*allocation);
  }
  const uint64_t address = allocation->region.address;
  return (allocations[address] = std::move(allocation)).get();
}

// The gap before the nth allocation shrinks as 1/n: 64 GB at first, and still 20 MB after 100,000. An odd
// offset keeps a round stride from leading from one allocation into another.
uint64_t Memory::place(uint64_t size) {
  constexpr uint64_t kGranule = uint64_t{1} << kGranuleBits;
  const uint64_t gap = round_up(arena_size_ / 16 / (++placed_ + 32) + 1, kGranule);
  const uint64_t offset = kGranule / 4 + (placed_ * 0x9E3779B97F4A7C15 >> 52) * kAlignment;
  const uint64_t span = round_up(offset + size + kGranule / 4, kGranule);
  for (int laps = 0; laps < 2;) {
    const uint64_t start = cursor_ + gap;
    if (start + span + gap > arena_size_) {
      cursor_ = 0;
      ++laps;
      continue;
    }
    auto other = allocations_.lower_bound(arena_ + cursor_);
    const auto is_in_the_way = [&] {
      return other != allocations_.end() && other->first < arena_ + start + span;
    };
    while (is_in_the_way() && other->second->is_freed) other = forget(other);
    if (!is_in_the_way()) {
      cursor_ = start + span;
      return arena_ + start + offset;
    }
    cursor_ = round_up(other->first - arena_ + other->second->region.size + kGranule / 4, kGranule);
  }
  return 0;
}

void Memory::point_granules(const Region& region, Allocation* allocation) {
  const uint64_t start = region.address - arena_;
  for (uint64_t index = start >> kGranuleBits; index <= (start + region.size) >> kGranuleBits; ++index) {
    granules_.data<std::atomic<Allocation*>>()[index].store(allocation, std::memory_order_release);
  }
}

void Memory::free(Allocation& allocation, CallStack freed_at) {
  const std::lock_guard lock(mutex_);
  if (allocation.is_freed) return;
  allocation.freed_at = std::move(freed_at);
  allocation.is_freed = true;
  if (allocation.kind == MemoryKind::registered) {
    forgotten_.push_back(std::move(registered_.extract(allocation.region.address).mapped()));
    return;
  }
  used_ -= allocation.region.size;
  heap_used_ -= heap_share(allocation);
  uncollected_.push_back(&allocation);
  quarantine_.push_back(allocation.region.address);
  if (quarantine_.size() <= kMostQuarantined) return;
  const auto oldest = allocations_.find(quarantine_.front());
  quarantine_.pop_front();
  if (oldest != allocations_.end() && oldest->second->is_freed) forget(oldest);
}

Memory::Allocations::iterator Memory::forget(Allocations::iterator freed) {
  point_granules(freed->second->region, nullptr);
  forgotten_.push_back(std::move(freed->second));
  return allocations_.erase(freed);
}

void Memory::collect() {
  const std::lock_guard lock(mutex_);
  for (Allocation* allocation : uncollected_) {
    if (allocation->is_host_visible() && find(allocation->region.address) == allocation) {
      map_pages(allocation->region, PROT_NONE);
    }
    allocation->storage = {};
    allocation->attachments = {};
    allocation->pieces.clear();
  }
  uncollected_.clear();
  forgotten_.clear();
}

Allocation* Memory::find_registered(uint64_t address) const {
  constexpr uint64_t kReach = 4096;
  const std::lock_guard lock(mutex_);
  const auto after = registered_.upper_bound(address);
  if (after == registered_.begin()) return nullptr;
  Allocation* before = std::prev(after)->second.get();
  return before->region.distance_to(address) <= kReach ? before : nullptr;
}

Allocation* Memory::nearest(uint64_t address) const {
  if (!is_device_address(address)) return find_registered(address);
  const std::lock_guard lock(mutex_);
  const auto next = allocations_.upper_bound(address);
  Allocation* after = next == allocations_.end() ? nullptr : next->second.get();
  if (next == allocations_.begin()) return after;
  Allocation* before = std::prev(next)->second.get();
  const bool is_nearer_after =
      after != nullptr && after->region.distance_to(address) < before->region.distance_to(address);
  return is_nearer_after ? after : before;
}

std::vector<Allocation*> Memory::live_allocations() const {
  const std::lock_guard lock(mutex_);
  std::vector<Allocation*> live;
  for (const Allocations* allocations : {&allocations_, &registered_}) {
    for (const auto& [address, allocation] : *allocations) {
      if (!allocation->is_freed) live.push_back(allocation.get());
    }
  }
  return live;
}

}  // namespace warpcheck::machine
