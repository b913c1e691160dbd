#include "machine/bulk_stores.hpp"

namespace warpcheck::machine {
namespace {

using PendingStore = BulkStores::Pending;

// An access is of an op of the running function.
const Op* op_to_show(const PendingStore& pending, const Op* wait, const Warp& warp) {
  return pending.op->site->code == warp.frame().code ? pending.op : wait;
}

void reach_stage(const Warp& warp, PendingStore& pending, BulkStore::Stage stage) {
  pending.store->stage = stage;
  warp.block().notify(&BlockObserver::on_bulk_store, pending.store);
}

void show_read_again(const Op& op, Warp& warp, const PendingStore& pending) {
  for (uint32_t offset = 0; offset < pending.store->source.size; offset += kBulkUnit) {
    Access(warp, op, bulk_mode(Action::read, Space::shared), nullptr, 0)
        .carry_out(at_address(pending.source_address + offset), [] {});
  }
}

// The source may have been refilled by now, so the write is of the bytes that are in the target already.
void show_write_again(const Op& op, Warp& warp, const PendingStore& pending) {
  auto undefined = pending.undefined.begin();
  for (const auto [start, size] : pending.store->targets) {
    const Allocation* allocation = warp.block().launch().machine().memory.find(start);
    if (allocation == nullptr || allocation->is_freed) return;
    AccessMode mode = pending.store->is_reduction ? bulk_update_mode(Space::global)
                                                  : bulk_mode(Action::write, Space::global);
    for (uint64_t address = start; address < start + size; address += mode.size) {
      mode.size = std::min<uint64_t>(kBulkUnit, std::bit_floor(start + size - address));
      Access access(warp, op, mode, allocation->region.data + (address - allocation->region.address), 0);
      if (undefined != pending.undefined.end() && undefined->target == address)
        undefined++->give_undefined(access);
      access.carry_out(at_address(address), [] {});
    }
  }
}

}  // namespace

void BulkUnit::give_undefined(Access& access) const {
  if (undefined == 0) return;
  const int lane = first_lane(access.warp.active());
  access.undefined.lanes = lane_bit(lane);
  access.undefined.bytes[lane] = undefined;
  access.undefined.origins[lane] = origin;
}

void BulkStores::start(const Warp& warp, Pending pending) {
  Queue& queue = queue_of(warp, first_lane(warp.active()));
  pending.group = queue.open_group;
  reach_stage(warp, queue.reading.emplace_back(std::move(pending)), BulkStore::Stage::started);
}

void BulkStores::commit(const Warp& warp) {
  for (const int lane : EachLane(warp.active())) {
    // A thread that has started no copy has no groups to tell apart.
    if (queues_.contains(warp.index() * kWarpSize + lane)) ++queue_of(warp, lane).open_group;
  }
}

void BulkStores::wait(const Op& op, Warp& warp, uint32_t spared, BulkStore::Stage stage) {
  for (const int lane : EachLane(warp.active())) {
    if (!queues_.contains(warp.index() * kWarpSize + lane)) continue;
    const Warp::View view(warp, warp.frame(), lane_bit(lane));
    Queue& queue = queue_of(warp, lane);
    const auto has_due = [&](const std::deque<Pending>& some) {
      return !some.empty() && queue.open_group - some.front().group > spared;
    };
    for (; has_due(queue.reading); queue.reading.pop_front()) {
      Pending& pending = queue.writing.emplace_back(std::move(queue.reading.front()));
      reach_stage(warp, pending, BulkStore::Stage::has_read_source);
      show_read_again(*op_to_show(pending, &op, warp), warp, pending);
    }
    for (; stage == BulkStore::Stage::complete && has_due(queue.writing); queue.writing.pop_front()) {
      Pending& pending = queue.writing.front();
      reach_stage(warp, pending, stage);
      show_write_again(*op_to_show(pending, &op, warp), warp, pending);
    }
  }
}

}  // namespace warpcheck::machine
