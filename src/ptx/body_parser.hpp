#pragma once

#include "ptx/syntax.hpp"

namespace warpcheck::ptx {

// Resolves each register, label and variable that the function declares. Other names stay symbols.
Body parse_body(std::string_view module_text, const Function& function);

}  // namespace warpcheck::ptx
