// The handlers that move registers to and from memory.
#pragma once

#include "machine/access.hpp"
#include "machine/isa/adapters.hpp"

namespace warpcheck::machine::isa {

// Operands: the elements, then the address.
Handler load_handler(const std::vector<Value>& elements, AccessMode mode);
// Operands: the address, then the elements.
Handler store_handler(const std::vector<Value>& elements, AccessMode mode);

// Calls `choose` with a value of the C++ type in which an element is moved.
template <bool MindsSign, class Choose>
Handler by_element(Type type, Choose choose) {
  if constexpr (MindsSign) {
    if (type == Type::s8) return choose(int8_t{});
    if (type == Type::s16) return choose(int16_t{});
  }
  if (ptx::size_of(type) == 1) return choose(uint8_t{});
  return ptx::size_of(type) == 2 ? choose(uint16_t{}) : by_width(type, choose);
}

}  // namespace warpcheck::machine::isa
