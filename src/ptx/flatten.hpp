// From a function's tree to its flat form.
#pragma once

#include "ptx/body.hpp"
#include "ptx/tree/nodes.hpp"

namespace warpcheck::ptx {

// Where an instruction stands in the tree. It stays valid while other statements are inserted or removed.
struct TreePosition {
  tree::Block* block = nullptr;
  std::list<tree::Statement>::iterator statement;
};

struct FlatBody {
  Body body;
  std::vector<TreePosition>
      positions;  // One for each instruction, so that what an analysis finds can be edited.
};

// Dissolves the nested blocks, and resolves each register, label and variable that the function declares.
// Other names stay symbols. The tree is not changed. Messages give line numbers in `module_text`.
FlatBody flatten(std::string_view module_text, const Function& function, tree::Block& block);

}  // namespace warpcheck::ptx
