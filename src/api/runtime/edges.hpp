#pragma once

#include "api/runtime/calls.hpp"
#include "loader/refusal.hpp"

namespace warpcheck::runtime {

// An edge of any other kind lets a kernel start before its predecessor has ended.
inline void require_plain_edges(const cudaGraphEdgeData* edges, size_t count) {
  for (const cudaGraphEdgeData& edge : std::span(edges, edges != nullptr ? count : 0)) {
    if (edge.from_port != 0 || edge.to_port != 0 || edge.type != cudaGraphDependencyTypeDefault)
      loader::refuse("graph edges with a port or a programmatic type are not supported",
                     "use ordinary dependencies");
  }
}

}  // namespace warpcheck::runtime
