// A graph's kernels get their bounds when they are added to it. This keeps what must still hold when it runs.
#pragma once

#include <unordered_map>

#include "gpu/kernel.hpp"

namespace warpcheck::gpu {

class Graphs {
 public:
  struct Use {
    const Kernel* kernel = nullptr;
    uint32_t argument = 0;  // Its offset.
    BlockPtr block;
  };

  void add_launch(const void* graph, const Kernel& kernel, const Decision& decision) {
    for (const auto& [offset, pointee] : decision.pointees) {
      // A pool's memory is meant to be freed and used again within a graph.
      const BlockPtr& block = pointee.block;
      if (block != nullptr && !block->is_freed() && !block->is_piece && !block->is_stream_ordered &&
          block->kind != machine::MemoryKind::reservation)
        uses_[graph].try_emplace(block.get(), Use{&kernel, offset, block});
    }
  }
  // The handles are of graphs, or of their executable forms.
  void copy(const void* from, const void* to) {
    const auto known = uses_.find(from);
    known != uses_.end() ? void(uses_[to] = Uses(known->second)) : forget(to);
  }
  void forget(const void* graph) { uses_.erase(graph); }
  // After a change to a node of some graph that is not known.
  void forget_all() { uses_.clear(); }

  // Each is given once.
  std::vector<Use> take_freed(const void* graph) {
    std::vector<Use> freed;
    if (const auto known = uses_.find(graph); known != uses_.end()) {
      std::erase_if(known->second, [&](const auto& entry) {
        if (entry.second.block->is_freed()) freed.push_back(entry.second);
        return entry.second.block->is_freed();
      });
    }
    return freed;
  }

 private:
  using Uses = std::unordered_map<const Block*, Use>;

  std::unordered_map<const void*, Uses> uses_;
};

}  // namespace warpcheck::gpu
