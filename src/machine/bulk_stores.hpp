// The bulk copies from a block's shared memory to global memory that no thread has waited for yet.
//
// Such a copy moves its bytes when it starts, but a GPU may do so at any time until the wait for it. So the
// observers are shown its read again when its thread waits for that, and its write when the thread waits for
// all of it.
#pragma once

#include <deque>
#include <unordered_map>

#include "machine/access.hpp"

namespace warpcheck::machine {

// A bulk copy's size and addresses are multiples of this, and observers see it in pieces of this size.
inline constexpr uint8_t kBulkUnit = 16;

constexpr AccessMode bulk_mode(Action action, Space space) {
  return {.action = action, .space = space, .size = kBulkUnit, .is_bulk = true};
}

// A reduction is atomic for each element.
constexpr AccessMode bulk_update_mode(Space space) {
  AccessMode mode = bulk_mode(Action::update, space);
  mode.ordering = Ordering::relaxed;
  mode.is_result_used = false;
  return mode;
}

// A piece of a bulk copy.
struct BulkUnit {
  uint64_t target = 0;
  uint8_t size = kBulkUnit;  // It is less only at the end of a tensor's row.
  uint16_t undefined = 0;    // A bit for each byte that has no defined value.
  Origin origin = 0;
  alignas(kBulkUnit) std::array<std::byte, kBulkUnit> bytes{};

  // For a write by the one active lane.
  void give_undefined(Access& access) const;
};

class BulkStores final : public BlockExtension {
 public:
  struct Pending {
    std::shared_ptr<BulkStore> store;
    const Op* op = nullptr;
    uint64_t source_address = 0;      // In the shared space.
    std::vector<BulkUnit> undefined;  // The units that have undefined bytes, in the order of the targets.
    uint32_t group = 0;
  };

  // Registers a copy that the one active lane has just made. It joins the group that the lane has open.
  void start(const Warp& warp, Pending pending);
  void commit(const Warp& warp);
  // Takes the active lanes' copies to the stage, except those in the open group and in the `spared` groups
  // before it.
  void wait(const Op& op, Warp& warp, uint32_t spared, BulkStore::Stage stage);

 private:
  struct Queue {
    std::deque<Pending> reading;
    std::deque<Pending> writing;  // These have been waited for with `.read`.
    uint32_t open_group = 0;
  };

  Queue& queue_of(const Warp& warp, int lane) { return queues_[warp.index() * kWarpSize + lane]; }

  std::unordered_map<uint32_t, Queue> queues_;  // By thread.
};

}  // namespace warpcheck::machine
