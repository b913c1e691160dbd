// Takes apart the text of a macro's arguments.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace warpcheck::library {

// The first argument, as the preprocessor sees it.
std::string first_macro_argument(std::string_view list);

// The arguments as the compiler sees them. Only types can tell `x<1, 2>()` from `a < b, c > d`, but knowing
// their number settles it in practice. Empty if no reading gives that number, as when a pack was expanded.
std::vector<std::string> split_arguments(std::string_view list, size_t count);

}  // namespace warpcheck::library
