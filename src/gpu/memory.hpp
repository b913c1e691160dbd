// The program's memory on the GPU, as far as its calls to the driver and its pools have shown it.
#pragma once

#include <set>

#include "gpu/block.hpp"
#include "gpu/table.hpp"
#include "rewrite/plan.hpp"

namespace warpcheck::gpu {

// What a kernel's argument points to.
struct Pointee {
  rewrite::Room room;
  BlockPtr block;  // Null if the room is vague.
};

class Memory {
 public:
  // Launches are numbered, so that a change can be told from the launches that were issued before it.
  uint64_t take_launch_number() { return next_launch_++; }

  const BlockPtr& add(Block block);
  // Joins it to the mapped ranges on each side, since a pointer may run from one into the next.
  void add_mapping(Block block);
  void remove_mapping(uint64_t start, uint64_t size, const std::vector<void*>& stack);
  // For memory whose extent is only roughly known. It takes no address that belongs to another block.
  void add_in_gaps(uint64_t start, uint64_t end);
  void free(const BlockPtr& block, std::vector<void*> stack);
  void free_all_of(uint64_t context, const std::vector<void*>& stack);

  // With `is_marked`, the program has divided the allocation itself, and may still pass kernels its start.
  void add_piece(Block piece, bool is_marked);
  void free_piece(uint64_t start, std::vector<void*> stack);

  // A graph writes where its tensors lay while it was captured, and the framework then uses them without
  // telling its allocator. So such pieces count only until the last capture has ended.
  void begin_capture() { ++captures_; }
  void end_capture();

  const BlockPtr& allocation_at(uint64_t address) const { return allocations_.at(address); }
  // A piece, or else an allocation. It may have been freed.
  const BlockPtr& block_at(uint64_t address) const;
  // The block that a stray address most likely came from, or null.
  BlockPtr block_near(uint64_t address) const;
  std::vector<BlockPtr> live_blocks() const;

  // This asks the driver about an address that is in no block.
  bool is_pointer(uint64_t value);
  // A pointer to the start of one block may also be the end of another, unless it is known to look forward.
  Pointee pointee_of(uint64_t pointer, bool looks_forward) const;

  // Keeps a table up to date, until its context ends.
  void follow(Table& table);
  void forget(const Table& table) { std::erase(tables_, &table); }

 private:
  std::vector<BlockPtr> blocks_overlapping(const Block& block) const;
  void publish(uint64_t start, uint64_t end, const Block& block) const;

  uint64_t next_launch_ = 1;
  BlockMap allocations_;
  BlockMap pieces_;
  std::vector<Table*> tables_;
  int captures_ = 0;
  std::set<BlockPtr> pools_of_captures_;
};

}  // namespace warpcheck::gpu
