#include "machine/stall_watch.hpp"

namespace warpcheck::machine {
namespace {

constexpr uint64_t kQuietRoundsBeforeLooking = 32;

bool may_change_global_memory(const Access& access) {
  return access.region->allocation != nullptr && access.mode.action != Action::read;
}

uint64_t hash_of_target(const Access& access) {
  uint64_t hash = 0;
  for (const int lane : EachLane(access.lanes)) hash = mix_bytes(hash, access.data(lane), access.mode.size);
  return hash;
}

}  // namespace

void StallWatch::reset(const std::vector<std::unique_ptr<Block>>& blocks) {
  if (quiet_rounds_ == 0) return;
  quiet_rounds_ = rounds_since_checkpoint_ = 0;
  span_ = 1;
  set_probing(blocks, false);
}

// This is Brent's cycle detection: compare the state with a checkpoint, which is renewed at ever longer
// intervals.
void StallWatch::review(const std::vector<std::unique_ptr<Block>>& blocks) {
  if (++quiet_rounds_ < kQuietRoundsBeforeLooking) return;
  uint64_t state = 0;
  for (const auto& block : blocks) state += block->fingerprint();
  if (state == checkpoint_) {
    if (is_probing_ && changes_ == changes_at_checkpoint_) stalled_at_ = changes_at_checkpoint_;
    set_probing(blocks, true);
    changes_at_checkpoint_ = changes_;
    rounds_since_checkpoint_ = 0;
  } else if (++rounds_since_checkpoint_ == span_) {
    checkpoint_ = state;
    rounds_since_checkpoint_ = 0;
    span_ *= 2;
    set_probing(blocks, false);
  }
}

// Without the probe, this worker may have changed anything, so the other workers' proofs must start again.
void StallWatch::set_probing(const std::vector<std::unique_ptr<Block>>& blocks, bool is_probing) {
  if (is_probing == is_probing_) return;
  is_probing_ = is_probing;
  reads_host_memory_ = false;
  stalled_at_ = kNever;
  ++changes_;
  for (const auto& block : blocks) block->set_probe(is_probing ? this : nullptr);
}

void StallWatch::before_access(Access& access) {
  const Allocation* allocation = access.region->allocation;
  if (allocation != nullptr && allocation->is_host_visible() && access.mode.action != Action::write) {
    reads_host_memory_ = true;
  }
  if (may_change_global_memory(access)) bytes_before_ = hash_of_target(access);
}

void StallWatch::after_access(Access& access) {
  if (may_change_global_memory(access) && hash_of_target(access) != bytes_before_) ++changes_;
}

}  // namespace warpcheck::machine
