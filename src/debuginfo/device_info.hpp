// What a module that was built with -G says of its variables.
#pragma once

#include <map>
#include <string_view>

#include "debuginfo/variable.hpp"

namespace warpcheck::debuginfo {

struct FunctionInfo {
  std::vector<Variable> parameters;
  std::map<std::string, Variable, std::less<>> by_register;  // The scalars that registers hold, by "%r1".
};

struct DeviceInfo {
  // Both are by symbol.
  std::map<std::string, FunctionInfo, std::less<>> functions;
  std::map<std::string, Variable, std::less<>> variables;
};

// Whatever cannot be read is left out, since it would only have added to a report.
DeviceInfo read_device_info(std::string_view module_text);

}  // namespace warpcheck::debuginfo
