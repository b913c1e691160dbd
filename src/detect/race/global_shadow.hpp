// One block's way into the shadow of global memory, which all the blocks of a launch share.
#pragma once

#include "detect/race/allocation_lines.hpp"
#include "detect/race/launch_footprint.hpp"

namespace warpcheck::detect {

class GlobalShadow {
 public:
  GlobalShadow(const machine::Launch& launch, LaunchRecords& records, size_t lines_attachment,
               size_t most_peers, bool logs_inputs)
      : lines_attachment_(lines_attachment),
        logs_inputs_(logs_inputs),
        packing_(packing_for(launch)),
        planes_(*records.pool),
        input_reads_(
            records.inputs, planes_,
            {.most_peers = most_peers, .takes_shortcuts = true, .takes_locks = launch.has_rivals()}) {}

  static EpochPacking packing_for(const machine::Launch& launch) {
    return {0, launch.config().grid.count(), launch.warps_per_block()};
  }
  const EpochPacking& packing() const { return packing_; }

  AllocationLines& lines_of(const machine::Region& region) const {
    return static_cast<AllocationLines&>(*region.allocation->attachments[lines_attachment_]);
  }

  Shadow of(const machine::Region& region) {
    assert(region.space == machine::Space::global && region.allocation != nullptr);
    const uint64_t start = region.address % kLineSize;
    return {lines_of(region).lines.data<ShadowLine>(),
            start,
            region.address - start,
            packing_,
            planes_,
            packing_.block_mask()};
  }

  // Must see every access to global memory. Returns false if the access has to be checked now.
  bool postpone(const machine::Access& access, const WarpAccess& checked, const HappensBefore& order,
                const Shadow& shadow) {
    return logs_inputs_ && Inputs::suits(*access.region) &&
           input_reads_.postpone(access, checked, order, shadow);
  }

 private:
  const size_t lines_attachment_;
  const bool logs_inputs_;
  const EpochPacking packing_;
  PlaneSource planes_;
  InputReads input_reads_;
};

}  // namespace warpcheck::detect
