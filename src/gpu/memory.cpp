#include "gpu/memory.hpp"

#include <algorithm>

namespace warpcheck::gpu {
namespace {

using machine::MemoryKind;
using rewrite::TableEntry;

TableEntry::State state_of(const Block& block) {
  return block.is_freed() || block.is_pool ? TableEntry::freed
         : block.is_vague                  ? TableEntry::shared_out
                                           : TableEntry::live;
}

bool is_live(const BlockPtr& block) { return block != nullptr && !block->is_freed() && !block->is_pool; }

}  // namespace

void Memory::publish(uint64_t start, uint64_t end, const Block& block) const {
  for (Table* table : tables_) table->set(start, end, state_of(block), next_launch_);
}

void Memory::follow(Table& table) {
  tables_.push_back(&table);
  std::vector<std::pair<uint64_t, BlockMap::Part>> parts(allocations_.parts().begin(),
                                                         allocations_.parts().end());
  parts.insert(parts.end(), pieces_.parts().begin(), pieces_.parts().end());
  for (const auto& [start, part] : parts) table.set(start, part.end, state_of(*part.block), 0);
}

const BlockPtr& Memory::add(Block block) {
  // Graphs' allocations share addresses, and a pointer does not say which of them it is meant for.
  for (const BlockPtr& other : block.graph != nullptr ? blocks_overlapping(block) : std::vector<BlockPtr>()) {
    if (other->graph == nullptr || other->is_freed()) continue;
    const uint64_t end = std::max(block.end(), other->end());
    block.start = std::min(block.start, other->start);
    block.size = end - block.start;
  }
  const uint64_t start = block.start;
  const uint64_t end = block.end();
  publish(start, end, block);
  pieces_.cover(start, end, nullptr);
  allocations_.cover(start, end, std::make_shared<Block>(std::move(block)));
  return allocations_.at(start);
}

std::vector<BlockPtr> Memory::blocks_overlapping(const Block& block) const {
  std::vector<BlockPtr> blocks;
  if (const BlockPtr& first = allocations_.at(block.start)) blocks.push_back(first);
  const auto& parts = allocations_.parts();
  for (auto part = parts.upper_bound(block.start); part != parts.end() && part->first < block.end(); ++part)
    blocks.push_back(part->second.block);
  return blocks;
}

void Memory::add_mapping(Block block) {
  const auto is_mapped = [](const BlockPtr& some) {
    return some && some->kind == MemoryKind::reservation && !some->is_freed();
  };
  const uint64_t start = block.start;
  const uint64_t end = block.end();
  pieces_.cover(start, end, nullptr);
  for (const BlockPtr& neighbour : {allocations_.at(start - 1), allocations_.at(end)}) {
    if (!is_mapped(neighbour)) continue;
    block.start = std::min(block.start, neighbour->start);
    block.size += neighbour->size;
    block.is_pool |= neighbour->is_pool;
    block.has_served_graph |= neighbour->has_served_graph;
  }
  // An access may span two mappings, so they must be one entry. A pool's pieces have their own.
  block.is_pool ? publish(start, end, block) : publish(block.start, block.end(), block);
  const auto whole = std::make_shared<Block>(std::move(block));
  allocations_.cover(whole->start, whole->end(), whole);
}

void Memory::remove_mapping(uint64_t start, uint64_t size, const std::vector<void*>& stack) {
  const BlockPtr whole = allocations_.at(start);
  if (whole == nullptr || whole->is_freed()) return;
  const auto keep = [&](uint64_t from, uint64_t to) {
    const auto part = std::make_shared<Block>(*whole);
    part->start = from;
    part->size = to - from;
    allocations_.cover(from, to, part);
    return part;
  };
  keep(whole->start, start);
  if (start + size < whole->end()) keep(start + size, whole->end());
  free(keep(start, start + size), stack);
}

void Memory::add_in_gaps(uint64_t start, uint64_t end) {
  std::vector<Block> gaps;
  for (const auto& [first, part] : allocations_.parts()) {
    if (part.block->is_freed() || part.end <= start || first >= end) continue;
    if (first > start) gaps.push_back({.start = start, .size = first - start});
    start = part.end;
  }
  if (start < end) gaps.push_back({.start = start, .size = end - start});
  for (Block& gap : gaps) {
    gap.kind = MemoryKind::heap;
    gap.is_vague = true;
    gap.context = number_of_context();
    add(std::move(gap));
  }
}

void Memory::free(const BlockPtr& block, std::vector<void*> stack) {
  block->freed_before = next_launch_;
  block->freed_at = std::move(stack);
  // A newer block may have taken some of its addresses already.
  const auto& parts = (block->is_piece ? pieces_ : allocations_).parts();
  for (auto part = parts.lower_bound(block->start); part != parts.end() && part->first < block->end();
       ++part) {
    if (part->second.block != block) continue;
    if (!block->is_piece) pieces_.cover(part->first, part->second.end, nullptr);
    publish(part->first, part->second.end, *block);
  }
}

void Memory::free_all_of(uint64_t context, const std::vector<void*>& stack) {
  for (const auto& [start, part] : allocations_.parts()) {
    if (part.block->context == context && !part.block->is_stream_ordered && !part.block->is_freed())
      free(part.block, stack);
  }
}

void Memory::add_piece(Block piece, bool is_marked) {
  const BlockPtr& pool = allocations_.at(piece.start);
  if (pool == nullptr || pool->is_freed() || piece.size == 0) return;
  if (captures_ != 0 && !is_marked) pools_of_captures_.insert(pool);
  if (pool->has_served_graph && captures_ == 0) return;
  if (!pool->has_served_graph && !std::exchange(pool->is_pool, true))
    publish(pool->start, pool->end(), *pool);
  piece.is_piece = true;
  piece.kind = pool->kind;
  piece.is_vague = is_marked && piece.start == pool->start;
  // What is left of a piece that was never given back would pass for live.
  if (const BlockPtr old = pieces_.at(piece.start); is_live(old) && old->start == piece.start) free(old, {});
  const auto block = std::make_shared<Block>(std::move(piece));
  publish(block->start, block->end(), *block);
  pieces_.cover(block->start, block->end(), block);
}

void Memory::end_capture() {
  if (captures_ == 0) return;
  if (--captures_ != 0) return;
  for (const BlockPtr& captured : std::exchange(pools_of_captures_, {})) {
    const BlockPtr& pool = allocations_.at(captured->start);
    if (pool == nullptr || pool->is_freed()) continue;
    pool->has_served_graph = true;
    pool->is_pool = false;
    pieces_.cover(pool->start, pool->end(), nullptr);
    publish(pool->start, pool->end(), *pool);
  }
}

void Memory::free_piece(uint64_t start, std::vector<void*> stack) {
  if (const BlockPtr piece = pieces_.at(start); is_live(piece) && piece->start == start)
    free(piece, std::move(stack));
}

const BlockPtr& Memory::block_at(uint64_t address) const {
  const BlockPtr& piece = pieces_.at(address);
  return piece != nullptr ? piece : allocations_.at(address);
}

BlockPtr Memory::block_near(uint64_t address) const {
  constexpr uint64_t kReach = uint64_t{1} << 20;
  if (const BlockPtr& block = block_at(address); block != nullptr && !block->is_pool) return block;
  const auto& parts = (allocations_.at(address) != nullptr ? pieces_ : allocations_).parts();
  const auto next = parts.upper_bound(address);
  const uint64_t below = next != parts.begin() ? address - std::prev(next)->second.end : UINT64_MAX;
  const uint64_t above = next != parts.end() ? next->first - address : UINT64_MAX;
  if (std::min(below, above) > kReach) return nullptr;
  // Overruns are far more common than underruns.
  return below / 4 <= above ? std::prev(next)->second.block : next->second.block;
}

std::vector<BlockPtr> Memory::live_blocks() const {
  std::vector<BlockPtr> live;
  for (const BlockMap* map : {&allocations_, &pieces_}) {
    for (const auto& [start, part] : map->parts()) {
      if (is_live(part.block) && start == part.block->start) live.push_back(part.block);
    }
  }
  return live;
}

bool Memory::is_pointer(uint64_t value) {
  if (allocations_.at(value) != nullptr || allocations_.at(value - 1) != nullptr) return true;
  CUdeviceptr start = 0;
  size_t size = 0;
  if (value >> 32 == 0 || value >> 57 != 0 ||
      WARPCHECK_DRIVER(cuMemGetAddressRange)(&start, &size, value) != CUDA_SUCCESS)
    return false;
  // The padding that we added is no memory of the program's, and a pool of the driver's has room between its
  // parts.
  if (!blocks_overlapping({.start = start, .size = size}).empty()) return false;
  add({.start = start, .size = size, .context = number_of_context()});
  return true;
}

Pointee Memory::pointee_of(uint64_t pointer, bool looks_forward) const {
  const BlockPtr& here = block_at(pointer);
  const BlockPtr& before =
      !is_live(here) || (here->start == pointer && !looks_forward) ? block_at(pointer - 1) : here;
  const bool is_meant_for_here = looks_forward && here != nullptr && !here->is_pool;
  const bool is_end = before != here && is_live(before) && !is_meant_for_here;
  const BlockPtr& block = is_end && !is_live(here) ? before : here;
  // Only the start of a marked pool is vague, and not a pointer into its first piece.
  const bool is_vague = block == nullptr || (block->is_pool && !block->is_freed()) ||
                        (block->is_vague && (!block->is_piece || pointer == block->start));
  if (is_vague) return {{.pointer = pointer, .is_vague = true}};
  if (block->is_freed()) return {{.pointer = pointer}, block};
  const auto offset_of = [&](uint64_t address) { return static_cast<int64_t>(address - pointer); };
  return {{offset_of(is_end ? before->start : block->start), offset_of(block->end()), pointer}, block};
}

}  // namespace warpcheck::gpu
