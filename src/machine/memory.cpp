#include "machine/memory.hpp"

#include <bit>
#include <cassert>
#include <utility>

namespace warpcheck::machine {
namespace {

constexpr uint64_t kHeapGranularity = 16;
// Linux allows a process 65,530 mappings by default, and the program needs some of its own.
constexpr size_t kMostGuarded = 8192;

uint64_t heap_share(const Allocation& block) { return round_up(block.region.size, kHeapGranularity); }
uint64_t storage_size_of(const Allocation& block) { return std::bit_ceil(heap_share(block)); }

void describe(Allocation& allocation, AllocationRequest request) {
  allocation.kind = request.kind;
  allocation.device = request.device;
  allocation.is_stream_ordered = request.is_stream_ordered;
  allocation.grants = std::move(request.grants);
  allocation.made_at = std::move(request.made_at);
  allocation.region.space = request.kind == MemoryKind::constant ? Space::constant : Space::global;
  allocation.region.variable = request.variable;
}

void renew_attachments(Allocation& allocation) {
  for (const auto& attachment : allocation.attachments) {
    if (attachment != nullptr) attachment->renew(allocation.region);
  }
}

}  // namespace

size_t Memory::attach(std::function<std::unique_ptr<Attachment>(const Allocation&)> make) {
  assert(addresses_.allocations().empty());
  attachers_.push_back(std::move(make));
  return attachers_.size() - 1;
}

uint64_t& Memory::bytes_used_by(MemoryKind kind, int device) {
  return is_host_visible(kind) ? host_visible_bytes_ : usage_[device].bytes;
}

Allocation* Memory::allocate(AllocationRequest request) {
  using Zone = AddressSpace::Zone;
  const std::lock_guard lock(mutex_);
  const uint64_t size = request.size;
  uint64_t& used = bytes_used_by(request.kind, request.device);
  const bool is_open = is_host_visible(request.kind) && Storage::guarded_count() >= kMostGuarded;
  Allocation* allocation = size <= capacity_ - std::min(used, capacity_)
                               ? addresses_.place(size, is_open ? Zone::open : Zone::guarded)
                               : nullptr;
  if (allocation == nullptr) {
    latest_failure_ = std::move(request);
    return nullptr;
  }
  describe(*allocation, std::move(request));
  const uint64_t address = allocation->region.address;
  if (allocation->kind == MemoryKind::heap) {
    give_heap_storage(*allocation);
  } else if (allocation->kind == MemoryKind::physical) {
    give_storage(*allocation, Storage::mappable(size));
  } else if (!allocation->is_host_visible()) {
    const bool is_variable =
        allocation->kind == MemoryKind::variable || allocation->kind == MemoryKind::constant;
    give_storage(*allocation, Storage::on_device(
                                  size, is_variable ? Storage::Contents::zeros : Storage::Contents::pattern));
  } else {
    give_storage(*allocation,
                 is_open ? Storage::in_open_pages(address, size) : Storage::in_guarded_pages(address, size));
  }
  used += size;
  addresses_.publish(*allocation);
  return allocation;
}

Allocation* Memory::reserve(AllocationRequest request) {
  assert(request.kind == MemoryKind::device);
  const std::lock_guard lock(mutex_);
  Allocation* allocation =
      request.size <= capacity_ ? addresses_.place(request.size, AddressSpace::Zone::guarded) : nullptr;
  if (allocation == nullptr) {
    latest_failure_ = std::move(request);
    return nullptr;
  }
  describe(*allocation, std::move(request));
  allocation->keeps_range = allocation->is_freed = true;
  addresses_.publish(*allocation);
  return allocation;
}

void Memory::back(Allocation& allocation) {
  assert(allocation.keeps_range);
  const std::lock_guard lock(mutex_);
  if (allocation.storage != nullptr) {
    renew_attachments(allocation);
  } else {
    give_storage(allocation, Storage::on_device(allocation.region.size));
  }
  if (allocation.is_freed.exchange(false)) usage_[allocation.device].bytes += allocation.region.size;
}

Allocation* Memory::make_reservation(AllocationRequest request, uint64_t alignment) {
  assert(request.kind == MemoryKind::reservation);
  const std::lock_guard lock(mutex_);
  Allocation* allocation = addresses_.place(request.size, AddressSpace::Zone::guarded, alignment);
  if (allocation == nullptr) return nullptr;
  describe(*allocation, std::move(request));
  give_storage(*allocation, Storage::on_device(allocation->region.size, Storage::Contents::zeros));
  addresses_.publish(*allocation);
  return allocation;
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
  Allocation* allocation = (registered_[address] = std::make_unique<Allocation>()).get();
  allocation->region = {.address = address, .size = request.size, .allocation = allocation};
  describe(*allocation, std::move(request));
  give_storage(*allocation, Storage::borrowed(start));
  return allocation;
}

void Memory::give_storage(Allocation& allocation, std::shared_ptr<Storage> storage) {
  allocation.region.data = storage->data();
  allocation.storage = std::move(storage);
  for (size_t index = 0; index < attachers_.size(); ++index) {
    allocation.attachments.at(index) = attachers_[index](allocation);
  }
}

void Memory::give_heap_storage(Allocation& block) {
  const uint64_t storage_size = storage_size_of(block);
  std::vector<SpareBlock>& spares = spare_blocks_[storage_size];
  if (spares.empty()) {
    // Observers size their shadows by the region, and these must serve later blocks too.
    const uint64_t size = std::exchange(block.region.size, storage_size);
    give_storage(block, Storage::on_device(storage_size));
    block.region.size = size;
  } else {
    block.storage = std::move(spares.back().storage);
    block.attachments = std::move(spares.back().attachments);
    block.region.data = block.storage->data();
    spares.pop_back();
    renew_attachments(block);
  }
  heap_used_ += heap_share(block);
  ++usage_[block.device].heap_blocks_made;
}

void Memory::free(Allocation& allocation, CallStack freed_at) {
  const std::lock_guard lock(mutex_);
  if (allocation.is_freed) return;
  allocation.freed_at = std::move(freed_at);
  allocation.is_freed = true;
  if (allocation.kind == MemoryKind::registered) {
    unregistered_.push_back(std::move(registered_.extract(allocation.region.address).mapped()));
    return;
  }
  if (allocation.kind != MemoryKind::reservation)
    bytes_used_by(allocation.kind, allocation.device) -= allocation.region.size;
  if (allocation.kind == MemoryKind::heap) {
    heap_used_ -= heap_share(allocation);
    freed_blocks_.push_back(allocation.region.address);
  } else {
    uncollected_.push_back(allocation.region.address);
  }
  if (!allocation.keeps_range) addresses_.quarantine(allocation);
}

// Another worker may still be in the middle of an access to a block that has just been freed, so its storage
// is only taken away while all of them are paused.
void Memory::trim() {
  const std::lock_guard lock(mutex_);
  for (const uint64_t address : std::exchange(freed_blocks_, {})) {
    Allocation* block = addresses_.find(address);
    if (block == nullptr || !block->is_freed || block->kind != MemoryKind::heap || !block->storage) continue;
    spare_blocks_[storage_size_of(*block)].push_back(
        {std::move(block->storage), std::move(block->attachments)});
  }
  addresses_.drop_forgotten();
}

void Memory::collect() {
  trim();
  const std::lock_guard lock(mutex_);
  for (const uint64_t address : uncollected_) {
    Allocation* allocation = addresses_.find(address);
    if (allocation == nullptr || !allocation->is_freed) continue;
    allocation->storage.reset();
    allocation->attachments = {};
    allocation->pieces.clear();
    allocation->region.is_pool = allocation->region.is_pool && !allocation->keeps_range;
  }
  uncollected_.clear();
  spare_blocks_.clear();
  unregistered_.clear();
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
  return addresses_.nearest(address);
}

std::vector<Allocation*> Memory::live_allocations() const {
  const std::lock_guard lock(mutex_);
  std::vector<Allocation*> live;
  for (const AddressSpace::Allocations* allocations : {&addresses_.allocations(), &registered_}) {
    for (const auto& [address, allocation] : *allocations) {
      if (!allocation->is_freed) live.push_back(allocation.get());
    }
  }
  return live;
}

uint64_t Memory::used_on(int device) const {
  const std::lock_guard lock(mutex_);
  return usage_[device].bytes;
}

uint64_t Memory::heap_blocks_made(int device) const {
  const std::lock_guard lock(mutex_);
  return usage_[device].heap_blocks_made;
}

void Memory::note_failure(AllocationRequest request) {
  const std::lock_guard lock(mutex_);
  latest_failure_ = std::move(request);
}

std::optional<AllocationRequest> Memory::latest_failure() const {
  const std::lock_guard lock(mutex_);
  return latest_failure_;
}

}  // namespace warpcheck::machine
