#include "detect/race/input_reads.hpp"

namespace warpcheck::detect {

InputShare& Inputs::add_share(const machine::Region& region) {
  std::unique_lock lock(mutex_);
  Input& input = inputs_[region.address];
  if (input.size == 0) {
    input.address = region.address;
    input.size = region.size;
    return_slabs(region.size * 3 / 2 / sizeof(Slab));
  }
  lock = std::unique_lock(input.mutex);
  InputShare& share = input.shares.emplace_back(input);
  share.is_open = input.is_open.load();
  if (!share.is_open) share.lock.revoke();
  return share;
}

bool Inputs::claim_slab() {
  if (spare_slabs_-- > 0) return true;
  return_slabs(1);
  return false;
}

InputShare& InputReads::find_share(const machine::Region& object) {
  InputShare*& share = shares_[object.address];
  if (share == nullptr) share = &inputs_.add_share(object);
  return *share;
}

bool InputReads::log_or_close(InputShare& share, const machine::Access& access, const WarpAccess& checked,
                              HappensBefore::Floors floors, Shadow shadow) {
  // A log's offsets are in the object.
  const uint64_t start = access.region->address - access.object->address;
  shadow.start -= start;
  if (checked.record.is_write() || checked.record.strength() != Strength::weak) {
    close_all(share, shadow);
    return false;
  }
  if (!share.is_open.load(std::memory_order_acquire)) return false;
  if (std::unique_lock lock(share.lock, std::try_to_lock); lock) {
    for (;; share.log.add_slab(source_)) {
      if (share.log.append(checked, floors, access.offsets, start) != nullptr) return true;
      if (!inputs_.claim_slab()) break;
    }
  }
  // This also waits for another worker that is replaying the log.
  const std::lock_guard lock(share.input.mutex);
  share.lock.revoke();
  close(share, shadow);
  return false;
}

void InputReads::close_all(InputShare& own, const Shadow& shadow) {
  Input& input = own.input;
  const std::lock_guard lock(input.mutex);
  if (!input.is_open) return;
  for (InputShare& share : input.shares) share.lock.revoke();
  if (rules_.takes_locks && input.shares.size() > 1) BiasedLock::fence_owners();
  for (InputShare& share : input.shares) {
    share.lock.wait_for_owner();
    close(share, shadow);
  }
  input.is_open = false;
}

void InputReads::close(InputShare& share, const Shadow& shadow) {
  inputs_.return_slabs(share.log.slab_count());
  Replay replay(shadow, rules_);
  share.log.drain(source_, replay);
  share.is_open = false;
}

}  // namespace warpcheck::detect
