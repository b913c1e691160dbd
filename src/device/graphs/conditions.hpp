// Conditional nodes of graphs. A condition is a word of device memory, and its handle is the word's address.
// A conditional node's own work reads the word, and its child graph has one node for each body.
#pragma once

#include "device/call.hpp"
#include "device/graphs/graph.hpp"

namespace warpcheck::device {

enum class ConditionalType : uint8_t { if_else, loop, switch_on_value };

// A condition with a default value takes it at the start of each launch.
uint64_t create_condition(Call& call, GraphHandle graph, std::optional<uint32_t> default_value);

Node conditional_node(Call& call, uint64_t word, ConditionalType type, unsigned body_count);
// The bodies that `conditional_node` made, for the program to fill. The list lasts as long as the process.
GraphHandle* bodies_of_condition(Call& call, uint64_t word);

// The work that gives conditions their default values as a launch of the graph begins.
void find_resets(Call& call, const Graph& graph, std::vector<Work>& resets);
// Once the node's work has run: the body to run next, or null.
Graph* chosen_body(Call& call, const Node& node);
bool is_loop(Call& call, const Node& node);

}  // namespace warpcheck::device
