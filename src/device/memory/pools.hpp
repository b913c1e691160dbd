// Stream-ordered allocation, from pools and in graphs. No address is ever reused, so a pool keeps only its
// settings and its counts.
#pragma once

#include "device/memory/allocations.hpp"

namespace warpcheck::device {

// A count of bytes, and the highest that it has been since that was reset.
struct ByteCount {
  uint64_t current = 0;
  uint64_t highest = 0;

  void add(int64_t bytes) { highest = std::max(highest, current += bytes); }
  void reset_highest() { highest = current; }
};

// What a pool hands out. Pinned and managed memory can be used from every device.
struct PoolSource {
  int device = 0;
  machine::MemoryKind kind = machine::MemoryKind::device;

  auto operator<=>(const PoolSource&) const = default;
};

struct Pool {
  PoolSource source;
  uint64_t most_bytes = 0;  // 0 for no limit.
  std::shared_ptr<machine::Grants> grants;
  ByteCount used;
  ByteCount reserved;
  std::map<int, uint64_t> hints;  // They only tune how a GPU reuses memory.
  PoolHandle handle;
};

struct AccessGrant {
  int device = 0;
  machine::Allocation::Permission permission = machine::Allocation::Permission::none;
};

PoolHandle create_pool(Call& call, PoolSource source, uint64_t most_bytes);
void destroy_pool(Call& call, PoolHandle handle);
Pool& pool_at(Call& call, PoolHandle handle);
PoolHandle default_pool(Call& call, PoolSource source);
PoolHandle current_pool(Call& call, PoolSource source);
void set_current_pool(Call& call, PoolSource source, PoolHandle handle);
void set_pool_access(Call& call, PoolHandle handle, std::span<const AccessGrant> grants);
machine::Allocation::Permission pool_access(Call& call, PoolHandle handle, int device);
// Null unless the memory is a pool's.
PoolHandle pool_of(const Call& call, const machine::Allocation& allocation);

// With no pool, it takes the current one of the stream's device.
void* allocate_on_stream(Call& call, StreamHandle stream, PoolHandle pool, size_t size);
void free_on_stream(Call& call, StreamHandle stream, void* pointer);
// Counts a free that the host is about to issue. Freeing twice is reported.
void note_stream_ordered_free(Call& call, const machine::Allocation& allocation);

// A graph's memory keeps its address through every launch, and has storage from its allocation to its free.
uint64_t reserve_graph_memory(Call& call, int device, size_t size, std::span<const AccessGrant> grants);
bool is_graph_memory(const Call& call, uint64_t address);
// As a graph is launched. It cannot allocate again what is still to be freed, unless it frees that first.
void note_graph_lifetime(Call& call, const LifetimeWork& work, bool frees_first);
ByteCount& graph_memory_used(Call& call, int device);

}  // namespace warpcheck::device
