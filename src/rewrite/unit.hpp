// One translation unit's PTX, with what the rewriter needs beyond what the machine does.
#pragma once

#include <memory>

#include "ptx/module.hpp"
#include "ptx/tree/nodes.hpp"

namespace warpcheck::rewrite {

struct Unit {
  // Throws ptx::Error.
  explicit Unit(std::string text);

  std::shared_ptr<ptx::Module> module;
  int version = 0;                                                         // 83 for 8.3.
  std::unordered_map<std::string_view, ptx::tree::Function> declarations;  // Definitions and prototypes.
};

using Units = std::vector<std::shared_ptr<const Unit>>;

}  // namespace warpcheck::rewrite
