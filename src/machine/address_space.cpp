#include "machine/address_space.hpp"

#include <sys/mman.h>

#include <cassert>
#include <system_error>

namespace warpcheck::machine {
namespace {

constexpr uint64_t kPreferredStart = 0x2000'0000'0000;
constexpr uint64_t kLargestSpace = uint64_t{1} << 45;
constexpr uint64_t kSmallestSpace = uint64_t{1} << 30;
constexpr size_t kMostQuarantined = size_t{1} << 18;

bool can_be_forgotten(const Allocation& allocation) { return allocation.is_freed && !allocation.keeps_range; }

}  // namespace

AddressSpace::AddressSpace() : size_(kLargestSpace) {
  for (;; size_ /= 2) {
    void* start = mmap(reinterpret_cast<void*>(kPreferredStart), size_, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    start_ = reinterpret_cast<uint64_t>(start);
    if (start != MAP_FAILED) break;
    if (size_ == kSmallestSpace) {
      throw std::system_error(errno, std::generic_category(), "cannot reserve addresses for device memory");
    }
  }
  granules_ = ZeroedBuffer((size_ >> kGranuleBits) * sizeof(void*));
  guarded_.end = size_ / 4 * 3;
}

AddressSpace::~AddressSpace() {
  allocations_.clear();
  forgotten_.clear();
  munmap(reinterpret_cast<void*>(start_), size_);
}

AddressSpace::Bounds& AddressSpace::bounds_of(Zone zone) {
  if (zone == Zone::guarded) return guarded_;
  if (open_.end == 0) {
    auto* pages = reinterpret_cast<void*>(start_ + guarded_.end);
    if (mprotect(pages, size_ - guarded_.end, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
    madvise(pages, size_ - guarded_.end, MADV_NOHUGEPAGE);
    madvise(pages, size_ - guarded_.end, MADV_DONTDUMP);
    open_ = {guarded_.end, size_, guarded_.end};
  }
  return open_;
}

Allocation* AddressSpace::place(uint64_t size, Zone zone, uint64_t alignment) {
  if (size > size_ || alignment > size_) return nullptr;
  const uint64_t address = round_up(find_room(size + alignment - kAlignment, bounds_of(zone)), alignment);
  if (address == 0) return nullptr;
  assert(address % kAlignment == 0 && !allocations_.contains(address));
  Allocation* allocation = (allocations_[address] = std::make_unique<Allocation>()).get();
  allocation->region = {.address = address, .size = size, .allocation = allocation};
  return allocation;
}

// The gap before the nth allocation shrinks as 1/n: 64 GB at first, and still 20 MB after 100,000. An odd
// offset keeps a round stride from leading from one allocation into another.
uint64_t AddressSpace::find_room(uint64_t size, Bounds& zone) {
  constexpr uint64_t kGranule = uint64_t{1} << kGranuleBits;
  const uint64_t gap = round_up(size_ / 16 / (++placed_ + 32) + 1, kGranule);
  const uint64_t offset = kGranule / 4 + (placed_ * 0x9E3779B97F4A7C15 >> 52) * kAlignment;
  const uint64_t span = round_up(offset + size + kGranule / 4, kGranule);
  for (int laps = 0; laps < 2;) {
    const uint64_t begin = zone.cursor + gap;
    if (begin + span + gap > zone.end) {
      zone.cursor = zone.begin;
      ++laps;
      continue;
    }
    auto other = allocations_.lower_bound(start_ + zone.cursor);
    const auto is_in_the_way = [&] {
      return other != allocations_.end() && other->first < start_ + begin + span;
    };
    while (is_in_the_way() && can_be_forgotten(*other->second)) other = forget(other);
    if (!is_in_the_way()) {
      zone.cursor = begin + span;
      return start_ + begin + offset;
    }
    zone.cursor = round_up(other->first - start_ + other->second->region.size + kGranule / 4, kGranule);
  }
  return 0;
}

void AddressSpace::point_granules(const Region& region, Allocation* allocation) {
  const uint64_t begin = region.address - start_;
  for (uint64_t index = begin >> kGranuleBits; index <= (begin + region.size) >> kGranuleBits; ++index) {
    granules_.data<std::atomic<Allocation*>>()[index].store(allocation, std::memory_order_release);
  }
}

void AddressSpace::quarantine(const Allocation& freed) {
  assert(can_be_forgotten(freed));
  quarantine_.push_back(freed.region.address);
  if (quarantine_.size() <= kMostQuarantined) return;
  const auto oldest = allocations_.find(quarantine_.front());
  quarantine_.pop_front();
  if (oldest != allocations_.end() && can_be_forgotten(*oldest->second)) forget(oldest);
}

AddressSpace::Allocations::iterator AddressSpace::forget(Allocations::iterator freed) {
  Allocation& allocation = *freed->second;
  point_granules(allocation.region, nullptr);
  // These pages may be given to the next allocation.
  if (allocation.is_host_visible()) allocation.storage.reset();
  forgotten_.push_back(std::move(freed->second));
  return allocations_.erase(freed);
}

Allocation* AddressSpace::nearest(uint64_t address) const {
  const auto next = allocations_.upper_bound(address);
  Allocation* after = next == allocations_.end() ? nullptr : next->second.get();
  if (next == allocations_.begin()) return after;
  Allocation* before = std::prev(next)->second.get();
  const bool is_nearer_after =
      after != nullptr && after->region.distance_to(address) < before->region.distance_to(address);
  return is_nearer_after ? after : before;
}

}  // namespace warpcheck::machine
