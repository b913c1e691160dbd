#pragma once

#include <cstdlib>
#include <string>

namespace warpcheck::cli {

// Empty if it is not set.
inline std::string variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value != nullptr ? value : "";
}

}  // namespace warpcheck::cli
