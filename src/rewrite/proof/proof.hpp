// What a launch's shape and arguments prove about each site: which pointer its address comes from, and how
// far from that it can reach. The values in memory are never known.
#pragma once

#include <array>
#include <functional>

#include "rewrite/kernel_code.hpp"

namespace warpcheck::rewrite {

// The pointer that an address was made from.
struct Root {
  enum class Kind : uint8_t {
    unknown,
    argument,  // The index is its offset among the arguments.
    object,    // The index is in KernelCode::objects().
    choice,    // It is one of several arguments or objects. Only a proof's atoms have this kind.
    loaded,    // It was read from memory, or passed to a function. The index is the register that got it.
  };

  auto operator<=>(const Root&) const = default;

  Kind kind = Kind::unknown;
  uint32_t index = 0;
};

// In bytes from the root. The limits of the type stand for no bound.
struct Reach {
  int64_t begin = INT64_MIN;
  int64_t end = INT64_MAX;
  bool is_aligned = false;  // The offset is a multiple of the site's alignment.
};

struct SiteProof {
  bool is_reached = false;
  Root root;
  Reach reach;
  std::vector<Root> choices;  // If there are any, the root is one of them, and which is not known.
};

// A part of the arguments that a proof has read.
struct Premise {
  enum class Kind : uint8_t { value, pointer, no_pointer };

  Kind kind = Kind::value;
  uint32_t offset = 0;
  uint32_t size = 0;
  uint64_t value = 0;
};

struct LaunchShape {
  std::array<uint32_t, 3> grid{1, 1, 1};
  std::array<uint32_t, 3> block{1, 1, 1};
  std::span<const std::byte> arguments;
  std::function<bool(uint64_t)> is_pointer;
  // The proof is to hold for any grid, and any values of the arguments that are not pointers.
  bool is_general = false;
};

// It holds for every launch with the same block, the same grid unless it is general, and the same premises.
struct Proof {
  std::vector<SiteProof> sites;
  std::vector<Premise> premises;
};

Proof prove(const KernelCode& code, const LaunchShape& shape);

}  // namespace warpcheck::rewrite
