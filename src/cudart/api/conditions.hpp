// Conditional nodes of graphs. A condition is a word of device memory, and its handle is the word's address.
// A node's own work reads the word. Its child has one node for each body.
#pragma once

#include "cudart/calls.hpp"

namespace warpcheck::cudart {

// Makes the bodies, which are empty, and gives them to the program.
Node conditional_node(Call& call, cudaConditionalNodeParams& parameters);

// The work that gives conditions their default values as a launch of the graph begins.
void find_resets(Call& call, const Graph& graph, std::vector<Work>& resets);

// Once the node's work has run: the body to run next, or null.
Graph* chosen_body(Call& call, const Node& node);
bool is_loop(Call& call, const Node& node);

void add_condition_calls(Calls& calls);

}  // namespace warpcheck::cudart
