#pragma once

#include <map>
#include <memory>

#include "machine/allocation.hpp"

namespace warpcheck::gpu {

// A range of the GPU's addresses that has bounds of its own: an allocation, a variable, or a piece of a pool.
struct Block {
  uint64_t end() const { return start + size; }
  bool is_freed_for(uint64_t launch) const { return freed_before <= launch; }
  bool is_freed() const { return freed_before != UINT64_MAX; }

  uint64_t start = 0;
  uint64_t size = 0;
  machine::MemoryKind kind = machine::MemoryKind::device;
  bool is_piece = false;
  bool is_pool = false;            // Kernels may touch only its pieces.
  bool has_served_graph = false;   // Its pieces say nothing of what lies where once the graph runs.
  bool is_vague = false;           // A pointer into it may be meant for a neighbour.
  bool is_stream_ordered = false;  // It outlives its context.
  bool may_be_held = false;        // Its free may be put off.
  uint64_t context = 0;
  const void* graph = nullptr;         // That allocates it each time that it runs.
  uint64_t freed_before = UINT64_MAX;  // The first launch that was issued after it was freed.
  std::string name;                    // Of a piece.
  std::vector<void*> made_at;
  std::vector<void*> freed_at;
};
using BlockPtr = std::shared_ptr<Block>;

// Which block each address belongs to. A newer block covers whatever parts of older ones it overlaps.
class BlockMap {
 public:
  struct Part {
    uint64_t end = 0;
    BlockPtr block;
  };

  // With null, this only clears the range.
  void cover(uint64_t start, uint64_t end, BlockPtr block);
  // Null if there is none.
  const BlockPtr& at(uint64_t address) const;
  const std::map<uint64_t, Part>& parts() const { return parts_; }

 private:
  void split_at(uint64_t address);

  std::map<uint64_t, Part> parts_;  // By start.
};

}  // namespace warpcheck::gpu
