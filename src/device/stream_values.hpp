// Writes of single words by a stream, and its waits for them.
#pragma once

#include "device/call.hpp"
#include "device/graphs/graph.hpp"

namespace warpcheck::device {

// These check the address.
Work value_write(Call& call, uint64_t address, uint32_t size, uint64_t value);
Work value_wait(Call& call, const WaitWork& wait);

Node node_of_values(Call& call, std::vector<Work> steps);
// The stream is given the node's steps, or its capture the node.
void submit_values(Call& call, StreamHandle stream, Node node);

}  // namespace warpcheck::device
