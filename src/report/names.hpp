// C++ names as their author wrote them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace warpcheck::report {

struct Signature {
  std::string name;                     // "scale<float>": qualified, without return type or parameters.
  std::vector<std::string> parameters;  // "const float*". Empty for a name that is not mangled.
};

Signature signature_of(std::string_view symbol);

// "tile" for the symbol of `kernel(int)::tile`.
std::string variable_name(std::string_view symbol);

// Makes this process keep every frame of a stack, and every name whole.
void show_all();
bool shows_all();

// Elides the template arguments of a name too long to read.
std::string short_name(std::string_view name);

}  // namespace warpcheck::report
