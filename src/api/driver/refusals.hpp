#pragma once

#include <string_view>

namespace warpcheck::driver {

// Ends the process for a call that is not supported. If a runtime or a library has made it, that is named.
[[noreturn]] void refuse_call(std::string_view symbol);

}  // namespace warpcheck::driver
