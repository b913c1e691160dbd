#include "gpu/replicas.hpp"

namespace warpcheck::gpu {

machine::Allocation* add_replica(machine::Memory& memory, const Block& block, uint64_t launch) {
  // Observers take a variable's bytes to be defined, and nothing is known against these.
  machine::Allocation* replica = memory.register_host(
      reinterpret_cast<void*>(block.start),
      {.kind = machine::MemoryKind::variable, .size = block.size, .made_at = {block.made_at}});
  if (replica == nullptr) return nullptr;
  replica->kind = block.kind == machine::MemoryKind::reservation ? machine::MemoryKind::device : block.kind;
  replica->region.data = nullptr;
  replica->is_freed = block.is_freed_for(launch);
  replica->freed_at = {block.freed_at};
  return replica;
}

machine::Allocation* Replicas::add(const BlockPtr& block, uint64_t launch) {
  if (block == nullptr) return nullptr;
  machine::Allocation* known = memory_.find(block->start);
  return known != nullptr && known->region.address == block->start ? known
                                                                   : add_replica(memory_, *block, launch);
}

}  // namespace warpcheck::gpu
