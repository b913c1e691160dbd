#include "detect/sync_faults.hpp"

#include <fmt/format.h>

#include "detect/number_sets.hpp"
#include "detect/unawaited_copies.hpp"

namespace warpcheck::detect {
namespace {

// Watches only __syncthreads, since threads are allowed to reach a named or unaligned barrier from different
// places.
class BarrierWatch : public machine::BlockObserver {
 public:
  explicit BarrierWatch(Reporter& reporter) : reporter_(reporter) {}

  void on_start() override { first_op_ = nullptr; }

  void on_barrier_arrival(const Place& place, const machine::BarrierArrival& arrival) override {
    if (arrival.id != 0 || arrival.expected_threads != 0 || !arrival.is_aligned) return;
    if (first_op_ == nullptr) return remember(place);
    if (&place.op == first_op_ && place.frame.trail == first_trail_) return;
    // The compiler may copy a barrier, so two on one line count as one.
    const uint64_t line = line_of(place);
    if (line == first_line_ && place.op.site->instruction->location != 0) return;
    reporter_.note(place, Kind::barrier_divergence, line + first_line_, [&](Finding& finding) {
      const machine::Block& block = place.warp.block();
      finding.message = "threads of a block meet at different barriers";
      finding.notes.push_back(
          detect::text_of(thread_at(block.launch(), block.linear_index(), first_thread_)) + " is at another");
      finding.related.push_back({"other barrier", reporter_.stack_of(first_stack_)});
      finding.help = "every thread of the block that has not exited must reach the same __syncthreads";
    });
  }

  void on_barrier_release(uint32_t id, uint32_t /*arrived*/, uint32_t /*released*/) override {
    if (id == 0) first_op_ = nullptr;
  }

 private:
  void remember(const Place& place) {
    first_op_ = &place.op;
    first_trail_ = place.frame.trail;
    first_line_ = line_of(place);
    first_thread_ = place.warp.index() * machine::kWarpSize + machine::first_lane(place.lanes);
    first_stack_.assign(1, place.op.site);
    if (place.frame.caller != nullptr) first_stack_ = place.stack();
  }

  Reporter& reporter_;
  const machine::Op* first_op_ = nullptr;
  uint64_t first_trail_ = 0;
  uint64_t first_line_ = 0;
  uint32_t first_thread_ = 0;
  std::vector<const machine::Site*> first_stack_;
};

class BarrierAndCopyWatch final : public BarrierWatch {
 public:
  explicit BarrierAndCopyWatch(Reporter& reporter) : BarrierWatch(reporter), copies_(reporter) {}

  void on_start() override {
    BarrierWatch::on_start();
    copies_.on_start();
  }
  bool watches_accesses() const override { return true; }
  bool watch_habit(const machine::Access& first, machine::Habit& /*habit*/) override {
    return first.region->space != machine::Space::shared;
  }
  void before_access(machine::Access& access) override { copies_.before_access(access); }

 private:
  UnawaitedCopies copies_;
};

}  // namespace

std::unique_ptr<machine::BlockObserver> SyncFaults::watch(const machine::Block& block) {
  if (UnawaitedCopies::can_occur_in(block.launch().kernel()))
    return std::make_unique<BarrierAndCopyWatch>(reporter_);
  return std::make_unique<BarrierWatch>(reporter_);
}

void SyncFaults::on_mask_fault(const Place& place, machine::MaskFault fault, Lanes mask, Lanes culprits) {
  reporter_.note(place, Kind::warp_mask, line_of(place), [&](Finding& finding) {
    using machine::MaskFault;
    finding.subject = "mask";
    finding.message = fault == MaskFault::lacks_own_lane ? "a lane is missing from its own member mask"
                      : fault == MaskFault::disagrees
                          ? "lanes that name each other give different member masks"
                          : "a member mask names lanes that never arrive";
    const char* wrong = fault == MaskFault::lacks_own_lane ? "leaves out" : "names";
    const char* why = fault == MaskFault::lacks_own_lane ? ""
                      : fault == MaskFault::disagrees    ? ", which gave another"
                                                         : ", which went elsewhere";
    finding.notes.push_back(
        fmt::format("the mask {:#010x} {} {}{}", mask, wrong, text_of_set("lane", culprits), why));
    finding.details["mask"] = int64_t{mask};
    finding.help = "a mask has a bit for each lane that takes part, and all of those must give the same mask";
  });
}

}  // namespace warpcheck::detect
