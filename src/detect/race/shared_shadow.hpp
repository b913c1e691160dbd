// The shadow of one block's shared memory. It holds only the accesses since the last barrier of the whole
// block, because earlier ones can race with nothing that follows. Where the other blocks of a cluster can
// reach the memory too, it holds them all.
#pragma once

#include "detect/race/postponed_reads.hpp"

namespace warpcheck::detect {

class SharedShadow {
 public:
  SharedShadow(const machine::Block& block, size_t most_peers, bool postpones_reads)
      : block_(block),
        most_peers_(most_peers),
        postpones_reads_(postpones_reads && !block.launch().shares_shared_memory()),
        lines_((block.shared_storage_size() / kLineSize + 1) * sizeof(ShadowLine)) {}

  void on_start() {
    const machine::Launch& launch = block_.launch();
    packing_ = launch.shares_shared_memory()
                   ? EpochPacking(block_.linear_index() - block_.rank(), launch.config().cluster.count(),
                                  launch.warps_per_block())
                   : EpochPacking(block_.linear_index(), 1, launch.warps_per_block());
    clear();
  }
  void clear() {
    planes_.restart(pool_.generation() + 1);
    postponed_.forget();
  }

  const EpochPacking& packing() const { return packing_; }
  Shadow of(const machine::Region& region) { return starting_at(region.position); }

  // Must see every access to shared memory. Returns false if the access has to be checked now.
  bool postpone(const machine::Access& access, const WarpAccess& checked, const HappensBefore& order) {
    const uint32_t array = access.region - block_.shared_regions().data();
    assert(array < block_.shared_regions().size());
    if (checked.record.is_write() ? postponed_.note_write(array) : postponed_.is_full())
      record_postponed_reads(order);
    return !checked.record.is_write() && checked.record.strength() == Strength::weak && postpones_reads_ &&
           postponed_.postpone(array, access, checked);
  }

 private:
  // Two warps' records stay unordered for as long as they last, since the barrier that orders them clears
  // them.
  Shadow starting_at(uint64_t start) {
    return {lines_.data<ShadowLine>(), start, 0, packing_, planes_, packing_.warp_mask()};
  }
  void record_postponed_reads(const HappensBefore& order);

  const machine::Block& block_;
  const size_t most_peers_;
  const bool postpones_reads_;
  EpochPacking packing_{0, 1, 1};
  PlanePool pool_;
  PlaneSource planes_{pool_};
  machine::ZeroedBuffer lines_;
  PostponedReads postponed_{planes_};
};

}  // namespace warpcheck::detect
