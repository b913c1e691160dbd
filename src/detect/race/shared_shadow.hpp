// The shadow of one block's shared memory. It holds only the accesses since the last barrier of the whole
// block, because earlier ones can race with nothing that follows. Where the other blocks of a cluster can
// reach the memory too, it holds them all.
#pragma once

#include "detect/race/postponed_array.hpp"

namespace warpcheck::detect {

class SharedShadow {
 public:
  SharedShadow(const machine::Block& block, size_t most_peers, bool postpones)
      : block_(block),
        most_peers_(most_peers),
        postpones_(postpones && !block.launch().shares_shared_memory()),
        first_region_(block.shared_regions().data()),
        arrays_(block.shared_regions().size()),
        lines_((block.shared_storage_size() / kLineSize + 1) * sizeof(ShadowLine)) {}

  void on_start() {
    const machine::Launch& launch = block_.launch();
    packing_ = launch.shares_shared_memory()
                   ? EpochPacking(block_.linear_index() - block_.rank(), launch.config().cluster.count(),
                                  launch.warps_per_block())
                   : EpochPacking(block_.linear_index(), 1, launch.warps_per_block());
    packed_block_ = packing_.pack_block(block_.linear_index());
    clear();
  }
  void clear() { planes_.restart(pool_.generation() + 1); }

  uint64_t pack(uint32_t warp, uint32_t time) const { return packing_.pack(packed_block_, warp, time); }
  // Two warps' records stay unordered for as long as they last, since the barrier that orders them clears
  // them.
  Shadow of(const machine::Region& region) {
    return {lines_.data<ShadowLine>(), region.position, 0, packing_, planes_, packing_.warp_mask(), true};
  }

  // These two are the quick way for a plain read. It has to go to `postpone` if the first gives null.
  PostponedArray* open_log_for(const machine::Access& read) {
    PostponedArray& array = array_of(*read.region);
    return array.stage() == PostponedArray::Stage::unwritten && array.has_room() ? &array : nullptr;
  }
  [[gnu::always_inline]] static bool log(PostponedArray& array, const machine::Access& read,
                                         const WarpAccess& checked, HappensBefore::Floors floors) {
    array.log(checked, floors, read.offsets);
    return true;
  }
  // Must see every other access to the block's own shared memory. Returns false if it has to be checked now.
  [[gnu::always_inline]] bool postpone(const machine::Region& region, const WarpAccess& checked,
                                       const machine::Offsets& offsets, const HappensBefore& order) {
    if (!postpones_) return false;
    PostponedArray& array = array_of(region);
    return array.repeats(checked, offsets, order.floors_of(checked.warp), packing_) ||
           log_and_screen(array, region, checked, offsets, order);
  }

 private:
  [[gnu::noinline]] bool log_and_screen(PostponedArray& array, const machine::Region& region,
                                        const WarpAccess& checked, const machine::Offsets& offsets,
                                        const HappensBefore& order);

  PostponedArray& array_of(const machine::Region& region) {
    PostponedArray& array = arrays_[&region - first_region_];
    array.keep_up_with(pool_.generation(), budget_);
    return array;
  }

  const machine::Block& block_;
  const size_t most_peers_;
  const bool postpones_;
  const machine::Region* const first_region_;
  std::vector<PostponedArray> arrays_;
  LogBudget budget_;
  EpochPacking packing_{0, 1, 1};
  uint64_t packed_block_ = 0;
  PlanePool pool_;
  PlaneSource planes_{pool_};
  machine::ZeroedBuffer lines_;
};

}  // namespace warpcheck::detect
