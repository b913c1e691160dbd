// The operations of asynchronous reductions, which are chosen when they run, since a tensor map holds the
// type.
#pragma once

#include "machine/isa/adapters.hpp"

namespace warpcheck::machine::isa {

struct Reduction {
  enum Kind : uint8_t { add, min, max, inc, dec, bit_and, bit_or, bit_xor, none };

  static Kind kind_of(const Lowering& l) {
    return static_cast<Kind>(l.choice({".add", ".min", ".max", ".inc", ".dec", ".and", ".or", ".xor"}));
  }

  // Whether the hardware has this operation for this type.
  bool exists() const;
  // Combines each element of the values into the target, atomically.
  void apply(std::byte* target, const std::byte* values, uint32_t size) const;

  Kind kind = none;
  Type type = Type::b32;
  bool flushes = false;
};

}  // namespace warpcheck::machine::isa
