// A variable, a parameter or a member, as the source declares it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace warpcheck::debuginfo {

enum class Encoding : uint8_t { opaque, signed_integer, unsigned_integer, boolean, floating, pointer };

struct Variable {
  std::string name;
  Encoding encoding = Encoding::opaque;
  uint32_t size = 0;
  uint32_t element_size = 0;      // Of what a pointer points to, or of an array's innermost elements.
  uint32_t offset = 0;            // Of a member.
  std::vector<Variable> members;  // Those of a struct and its bases. They have none of their own.
};

}  // namespace warpcheck::debuginfo
