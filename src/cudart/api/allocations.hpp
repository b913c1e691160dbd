#pragma once

#include "cudart/call.hpp"

namespace warpcheck::cudart {

inline uint64_t address_of(const void* pointer) { return reinterpret_cast<uint64_t>(pointer); }

// Null for a size of 0.
void* allocate(Call& call, machine::MemoryKind kind, uint64_t size);

// The live allocation, of one of these kinds, that starts at the pointer. Anything else is reported.
machine::Allocation& allocation_to_free(Call& call, const void* pointer,
                                        std::initializer_list<machine::MemoryKind> kinds);

// Keeps the books of pools and graphs. True for a graph's memory, which keeps its address.
bool note_free(Call& call, const void* pointer);

// Waits for the device first, as CUDA does.
void free_when_idle(Call& call, const void* pointer, std::initializer_list<machine::MemoryKind> kinds);

// The live allocation that holds the address, or null.
machine::Allocation* allocation_at(const Call& call, uint64_t address);

// The storage of a __device__, __constant__ or __managed__ variable.
machine::Allocation& storage_of_symbol(Call& call, const void* symbol);

}  // namespace warpcheck::cudart
