// A site is one address of one instruction, through which memory is read or written.
#pragma once

#include "ptx/analysis/def_use.hpp"

namespace warpcheck::rewrite {

enum class Action : uint8_t { read, write, update };

// The part of an access's size that an operand gives.
struct Length {
  uint32_t operand = 0;
  uint32_t bits_per_unit = 8;
};

struct Site {
  uint32_t routine = 0;
  uint32_t instruction = 0;
  uint32_t operand = 0;
  ptx::Space space = ptx::Space::generic;
  Action action = Action::read;
  uint32_t size = 0;  // As a report gives it.
  // How many bytes must lie inside the object, with the length. If that makes 0, any address will do.
  uint32_t needed = 0;
  std::optional<Length> length;
  std::optional<uint32_t> waiver;  // An operand that is a predicate. Where it holds, nothing is read.
  uint32_t alignment = 1;
  uint32_t lanes = 32;         // Only the addresses of this many lanes are used.
  bool is_collective = false;  // The whole warp must run the instruction, or none of it.
};

// In order. Addresses that the hardware checks, or that only it can interpret, are left out.
std::vector<Site> sites_in(const ptx::Body& body, const ptx::DefUse& def_use, uint32_t routine);

// The parts of a mnemonic between its dots.
std::vector<std::string_view> parts_of(std::string_view mnemonic);

}  // namespace warpcheck::rewrite
