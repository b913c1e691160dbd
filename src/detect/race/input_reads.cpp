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
  return share;
}

bool Inputs::claim_slab() {
  if (spare_slabs_-- > 0) return true;
  return_slabs(1);
  return false;
}

InputShare& InputReads::find_share(const machine::Region& region) {
  InputShare*& share = shares_[region.address];
  if (share == nullptr) share = &inputs_.add_share(region);
  return *share;
}

bool InputReads::log(InputShare& share, const machine::Access& access, const WarpAccess& checked,
                     HappensBefore::Floors floors, const Shadow& shadow) {
  if (!share.is_open.load(std::memory_order_acquire)) return false;
  std::unique_lock lock(share.lock, std::defer_lock);
  if (rules_.takes_locks) lock.lock();
  if (!share.is_open.load(std::memory_order_relaxed)) return false;
  if (share.log.is_slab_full()) {
    if (!inputs_.claim_slab()) {
      close(share, shadow);
      return false;
    }
    share.log.add_slab(source_);
  }
  share.log.append(access, checked, 0, floors);
  return true;
}

void InputReads::close(Input& input, const Shadow& shadow) {
  const std::lock_guard lock(input.mutex);
  for (InputShare& share : input.shares) {
    const std::lock_guard own_lock(share.lock);
    close(share, shadow);
  }
  input.is_open = false;
}

void InputReads::close(InputShare& share, const Shadow& shadow) {
  HappensBefore order;
  std::vector<Conflict> conflicts;
  inputs_.return_slabs(share.log.slab_count());
  share.log.drain(source_, [&](const LoggedRead& read) {
    order.restore(shadow.packing.epoch_of(read.access.record, 0).block(), read.access.warp, read.floors);
    check_access(read.access, read.offsets(), shadow, order, rules_, conflicts);
  });
  assert(conflicts.empty() && "every log is closed before the first write is recorded");
  share.is_open = false;
}

}  // namespace warpcheck::detect
