#include "machine/bulk_stores.hpp"

namespace warpcheck::machine {
namespace {

using PendingStore = BulkStores::Pending;

// An access is of an op of the running function.
const Op* op_to_show(const PendingStore& pending, const Op* wait, const Warp& warp) {
  return pending.op->site->code == warp.frame().code ? pending.op : wait;
}

void reach_stage(const Warp& warp, PendingStore& pending, BulkStore::Stage stage) {
  pending.store.stage = stage;
  warp.block().notify(&BlockObserver::on_bulk_store, pending.store);
}

void show_read_again(const Op& op, Warp& warp, const PendingStore& pending) {
  PerLane<uint64_t> sources;
  sources.fill(pending.source_address);
  for (uint32_t offset = 0; offset < pending.store.size; offset += kBulkUnit) {
    alignas(kBulkUnit) std::array<std::byte, kBulkUnit> unit;
    Access(warp, op, bulk_mode(Action::read, Space::shared), &unit, 0).read({sources.data(), offset});
  }
}

// The source may have been refilled by now, so the write is of the bytes that are in the target already.
void show_write_again(const Op& op, Warp& warp, const PendingStore& pending) {
  const Allocation* allocation = warp.block().launch().machine().memory.find(pending.store.target);
  if (allocation == nullptr || allocation->is_freed) return;
  std::byte* data = allocation->region.data + (pending.store.target - allocation->region.address);
  const int lane = first_lane(warp.active());
  PerLane<uint64_t> targets;
  targets.fill(pending.store.target);
  auto undefined = pending.undefined.begin();
  for (uint32_t offset = 0; offset < pending.store.size; offset += kBulkUnit) {
    Access access(warp, op, bulk_mode(Action::write, Space::global), data + offset, 0);
    if (undefined != pending.undefined.end() && undefined->offset == offset) {
      access.undefined.lanes = warp.active();
      access.undefined.bytes[lane] = undefined->bytes;
      access.undefined.origins[lane] = undefined->origin;
      ++undefined;
    }
    access.carry_out({targets.data(), offset}, [] {});
  }
}

}  // namespace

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
