// The protection of one allocation's pages, as the program sees them. It follows from claims on them.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "detect/host/byte_range.hpp"

namespace warpcheck::device {

class PageGuards {
 public:
  enum class Claim : uint8_t {
    pending,  // An operation that has not ended names the pages.
    read,     // One that the host has not waited for has read them, so writes must trap.
    written,  // It has written them, so reads must trap too.
    held,     // An access is being let through, whatever the other claims.
  };
  enum class Policy : uint8_t {
    open,     // Nothing traps.
    ended,    // Pending claims do not count.
    claimed,  // All claims count.
    closed,   // Everything traps, unless it is held.
  };

  explicit PageGuards(detect::ByteRange pages);

  const detect::ByteRange& pages() const { return pages_; }
  // A negative count withdraws claims. Nothing changes until they are applied.
  void add(detect::ByteRange bytes, Claim claim, int count);
  // Returns whether any protection changed. Throws std::system_error if the system refuses.
  bool apply(Policy policy);
  bool traps(uint64_t address, bool is_write) const;

 private:
  using Counts = std::array<int, 4>;  // By claim.
  struct Run {
    uint64_t begin;  // It ends where the next begins.
    int protection;
  };

  std::vector<Run> runs_for(Policy policy) const;

  detect::ByteRange pages_;
  std::map<uint64_t, Counts> changes_;  // How the counts change at each address.
  std::vector<Run> applied_;
};

}  // namespace warpcheck::device
