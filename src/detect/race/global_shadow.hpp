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
        // FamilyRaces looks only at planes.
        has_sketches_(!launch.kernel().abilities().calls_device_runtime),
        packing_(packing_for(launch)),
        planes_(*records.pool),
        input_reads_(
            records.inputs, planes_,
            {.most_peers = most_peers, .takes_shortcuts = true, .takes_locks = launch.has_rivals()}) {}

  static EpochPacking packing_for(const machine::Launch& launch) {
    return {0, launch.config().grid.count(), launch.warps_per_block()};
  }
  const EpochPacking& packing() const { return packing_; }
  void on_start(uint64_t block) { packed_block_ = packing_.pack_block(block); }
  uint64_t pack(uint32_t warp, uint32_t time) const { return packing_.pack(packed_block_, warp, time); }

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
            packing_.block_mask(),
            has_sketches_};
  }

  // These two are the quick way for a plain read. It has to go to `postpone` if either fails.
  InputShare* open_log_for(const machine::Access& read) { return input_reads_.open_share_of(*read.object); }
  [[gnu::always_inline]] bool log(InputShare& share, const machine::Access& read, const WarpAccess& checked,
                                  HappensBefore::Floors floors) {
    return input_reads_.log(share, read, checked, floors);
  }
  // Whether the lanes of a plain read all take words that are settled, which needs no check. Only the quick
  // checks settle words.
  bool is_needless(const machine::Access& read) {
    if (read.pattern != machine::Access::Pattern::uniform) return false;
    const Shadow shadow = of(*read.region);
    return shadow.is_settled(ShadowLine::tag_of(planes_.generation(), Record(0).kind(), false),
                             shadow.start + read.offsets[0], read.used_bytes());
  }
  // Must see every other access to global memory. Returns false if the access has to be checked now.
  bool postpone(const machine::Access& access, const WarpAccess& checked, HappensBefore::Floors floors,
                const Shadow& shadow) {
    return logs_inputs_ && Inputs::suits(*access.object) &&
           input_reads_.postpone(access, checked, floors, shadow);
  }

 private:
  const size_t lines_attachment_;
  const bool logs_inputs_;
  const bool has_sketches_;
  const EpochPacking packing_;
  uint64_t packed_block_ = 0;
  PlaneSource planes_;
  InputReads input_reads_;
};

}  // namespace warpcheck::detect
