// Virtual memory that a program manages by itself: it reserves addresses, creates physical memory, maps the
// one to the other, and says which devices may use it. None of this belongs to a context.
#pragma once

#include "device/memory/pools.hpp"

namespace warpcheck::device {

// Sizes and addresses are multiples of this.
inline constexpr uint64_t kMappingGranule = 2 << 20;

// A handle of physical memory is the address of its allocation.
using PhysicalHandle = Handle<struct PhysicalMemory>;

// An alignment of 0 stands for the least.
uint64_t reserve_addresses(Call& call, uint64_t size, uint64_t alignment);
void free_addresses(Call& call, uint64_t address, uint64_t size);

// The memory lasts until each retention has been released, and each mapping unmapped.
PhysicalHandle create_physical(Call& call, int device, uint64_t size);
PhysicalHandle retain_physical_at(Call& call, uint64_t address);
void release_physical(Call& call, PhysicalHandle handle);
machine::Allocation& physical_at(Call& call, PhysicalHandle handle);

// These let the work that has been issued run first, but the program learns nothing from that.
void map_physical(Call& call, uint64_t address, uint64_t size, PhysicalHandle handle);
void unmap_range(Call& call, uint64_t address, uint64_t size);
void set_range_access(Call& call, uint64_t address, uint64_t size, std::span<const AccessGrant> grants);

// Null unless memory is mapped there now.
const machine::Mapping* live_mapping_at(const Call& call, uint64_t address);
machine::Allocation::Permission permission_in(const machine::Mapping& mapping, int device);

}  // namespace warpcheck::device
