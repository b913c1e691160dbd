// Allocations that begin and end when the host says so, and the variables of modules.
#pragma once

#include "device/call.hpp"

namespace warpcheck::device {

inline uint64_t address_of(const void* pointer) { return reinterpret_cast<uint64_t>(pointer); }
inline void* pointer_to(uint64_t address) { return reinterpret_cast<void*>(address); }

using MemoryKinds = std::initializer_list<machine::MemoryKind>;

// On the current device. Null for a size of 0.
void* allocate(Call& call, machine::MemoryKind kind, uint64_t size);
// Device memory whose rows are padded to an aligned pitch. The width is in bytes.
void* allocate_rows(Call& call, size_t& pitch, const Extent& extent);
// Waits for the device first, as CUDA does, unless the memory is stream-ordered.
void free_memory(Call& call, const void* pointer, MemoryKinds kinds);

void register_host_memory(Call& call, void* start, size_t size, bool is_read_only);
void unregister_host_memory(Call& call, void* start);

// The allocation that holds the address, or null. It is live, or else a graph's, which may come to life.
machine::Allocation* allocation_at(const Call& call, uint64_t address);
// The same, but in a reservation it is the physical memory that is mapped there, if any.
machine::Allocation* memory_at(const Call& call, uint64_t address);
// The same, for memory that must be host-visible.
machine::Allocation& host_allocation_at(const Call& call, const void* pointer);
// The allocation, of one of these kinds, that starts at the pointer. Anything else is reported.
machine::Allocation& allocation_to_free(Call& call, const void* pointer, MemoryKinds kinds);
// Fails unless the range lies in one managed allocation.
machine::Allocation& managed_allocation_at(const Call& call, const void* start, size_t size);

// The storage of a __device__, __constant__ or __managed__ variable.
machine::Allocation& storage_of(Call& call, const VariableSymbol& variable);

}  // namespace warpcheck::device
