// Finds accesses to another block's shared memory that are not ordered after that block's start, or before
// its end. Outside that time the memory may belong to some other block.
#pragma once

#include "detect/race/places.hpp"
#include "detect/target.hpp"

namespace warpcheck::detect {

// Watches the accesses that its partners make to one block at a time.
class RemoteAccesses {
 public:
  RemoteAccesses(const machine::Block& block, const HappensBefore& order, Places& places, Reporter& reporter)
      : block_(block), order_(order), places_(places), reporter_(reporter) {}

  void on_start();
  // `accessor` is the order of the block that makes the access. Returns true if this one may not have
  // started.
  bool check(const machine::Access& access, uint32_t place, const HappensBefore& accessor);
  void on_finish();

 private:
  // The block may end once it knows of any of these: the epoch, the completion, or the cluster barrier's
  // phase.
  struct Visit {
    const machine::Warp* warp;
    const machine::Op* op;
    const machine::Region* region;
    uint32_t place;
    Epoch epoch;
    std::optional<machine::Completion> completion;
    uint32_t cluster_phases;
  };

  void report(const Visit& visit, bool is_early);

  const machine::Block& block_;
  const HappensBefore& order_;
  Places& places_;
  Reporter& reporter_;
  // The latest of each thread, for each mbarrier that it signals and for none.
  std::map<std::pair<uint64_t, uint32_t>, Visit> visits_;
  bool has_finished_ = false;
};

}  // namespace warpcheck::detect
