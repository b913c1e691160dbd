// Device memory has no types, so the size of an allocation's elements is told from the kernels that write it.
#pragma once

#include "machine/access.hpp"

namespace warpcheck::detect {

// A kernel's first store to an allocation.
struct Writer {
  static Writer of(const machine::Access& store);

  const machine::Kernel* kernel = nullptr;
  const machine::Site* site = nullptr;
  uint32_t size = 0;                // Of the store.
  std::vector<uint32_t> arguments;  // Those that point into the allocation.
};

struct ElementSize {
  uint64_t bytes = 0;
  bool may_be_struct = false;  // It comes from address arithmetic, and not from the name of a built-in type.
};

// The largest that any of the writers suggests. Empty if one of them gives no clue, as for a single struct.
std::optional<ElementSize> element_size_of(std::span<const Writer> writers);

}  // namespace warpcheck::detect
