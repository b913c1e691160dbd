#include "machine/isa/bulk_transfer.hpp"

#include "machine/async_copies.hpp"

namespace warpcheck::machine::isa {
namespace {

// Calls `move` for each part of the unit whose size is a power of two, until it fails.
template <class Move>
bool for_each_part(const BulkUnit& unit, Move move) {
  for (uint32_t at = 0; at < unit.size;) {
    const uint32_t size = std::bit_floor(unit.size - at);
    if (!move(at, static_cast<uint8_t>(size))) return false;
    at += size;
  }
  return true;
}

// The part of the tile that lies in its array, by its position in the block's shared memory.
BulkStore::Range range_of(Block& block, SharedTile tile) {
  const uint64_t address = block.owner_of(tile.address + kSharedWindow).address;
  const Region* region = block.shared_region(address);
  if (region == nullptr || !region->contains(address, 1) || address % kBulkUnit != 0) return {};
  const uint64_t offset = address - region->address;
  return {
      region->position + offset,
      static_cast<uint32_t>(std::min<uint64_t>(tile.size, region->size - offset)) / kBulkUnit * kBulkUnit};
}

}  // namespace

bool BulkTransfer::fetch(Space space, uint64_t address, BulkUnit& unit, const Completion* completion) const {
  return for_each_part(unit, [&](uint32_t at, uint8_t size) {
    AccessMode mode = bulk_mode(Action::read, space);
    mode.size = size;
    Access access(warp_, op_, mode, &unit.bytes[at], 0);
    access.completion = completion;
    access.read(at_address(address + at));
    for (const int lane : EachLane(access.undefined.lanes)) {
      unit.undefined |= access.undefined.bytes[lane] << at;
      unit.origin = access.undefined.origins[lane];
    }
    return access.rejected == 0;
  });
}

bool BulkTransfer::put(Space space, uint64_t address, const BulkUnit& unit,
                       const Completion* completion) const {
  const bool reduces = reduction_.kind != Reduction::none;
  if (reduces && unit.undefined != 0)
    warp_.block().launch().notify(&Observer::on_undefined_use, warp_.place(op_), Use::atomic, unit.origin);
  return for_each_part(unit, [&](uint32_t at, uint8_t size) {
    AccessMode mode = reduces ? bulk_update_mode(space) : bulk_mode(Action::write, space);
    mode.size = size;
    BulkUnit part = unit;
    part.undefined = unit.undefined >> at & ((1U << size) - 1);
    Access access(warp_, op_, mode, &part.bytes[at], 0);
    access.completion = completion;
    if (reduces) {
      access.carry_out(at_address(address + at), [&] {
        reduction_.apply(access.data(first_lane(access.lanes)), &part.bytes[at], size);
      });
    } else {
      part.give_undefined(access);
      access.write(at_address(address + at));
    }
    return access.rejected == 0;
  });
}

void BulkTransfer::send_to_block(std::span<const BulkUnit> units, SharedTile tile, uint64_t moved_by,
                                 uint64_t barrier_address, uint32_t bytes) const {
  const std::optional<Mbarrier> barrier = find_mbarrier(op_, warp_, barrier_address);
  if (!barrier) return;
  const Block::Owner receiver = warp_.block().owner_of(tile.address + moved_by + kSharedWindow);
  if (receiver.block != nullptr && receiver.block != &barrier->owner)
    warp_.block().launch().notify(&Observer::on_misuse, warp_.place(op_), Misuse::distant_barrier,
                                  receiver.rank);
  const Completion completion = barrier->current_phase();
  const bool is_whole = std::ranges::all_of(units, [&](const BulkUnit& unit) {
    return put(Space::shared, unit.target + moved_by, unit, &completion);
  });
  if (is_whole && !units.empty() && reduction_.kind == Reduction::none && receiver.block == &barrier->owner) {
    const BulkStore::Range written = range_of(barrier->owner, tile);
    const auto copy = std::make_shared<AsyncCopy>();
    copy->op = &op_;
    copy->stack = warp_.place(op_).stack();
    copy->size = written.size;
    copy->in_flight = warp_.active();
    copy->positions[first_lane(warp_.active())] = written.start;
    barrier->owner.extension<AsyncCopies>().start_bulk(warp_, copy, barrier->position);
  }
  complete_transaction(op_, warp_, *barrier, bytes);
}

void BulkTransfer::send_to_shared(std::span<const BulkUnit> units, SharedTile tile, uint64_t barrier,
                                  uint32_t bytes, std::optional<uint32_t> mask) const {
  if (!mask) return send_to_block(units, tile, 0, barrier, bytes);
  for (const int rank : EachLane(*mask))
    send_to_block(units, tile, in_block(tile.address, rank) - tile.address, in_block(barrier, rank), bytes);
}

void BulkTransfer::send_to_global(std::span<const BulkUnit> units, SharedTile source) const {
  BulkStores::Pending pending{
      .store = std::make_shared<BulkStore>(), .op = &op_, .source_address = source.address};
  BulkStore& store = *pending.store;
  for (const BulkUnit& unit : units) {
    if (!put(Space::global, unit.target, unit, nullptr)) break;
    if (store.targets.empty() || store.targets.back().start + store.targets.back().size != unit.target)
      store.targets.push_back({unit.target, 0});
    store.targets.back().size += unit.size;
    if (unit.undefined != 0 && reduction_.kind == Reduction::none) pending.undefined.push_back(unit);
  }
  if (store.targets.empty()) return;
  store.stack = warp_.place(op_).stack();
  store.source = range_of(warp_.block(), source);
  store.is_reduction = reduction_.kind != Reduction::none;
  warp_.block().extension<BulkStores>().start(warp_, std::move(pending));
}

void note_bulk_abilities(Lowering& l, bool reads_shared, bool writes_shared) {
  Abilities& abilities = l.kernel().abilities();
  if (reads_shared) abilities.reads_shared_asynchronously = true;
  if (writes_shared) abilities.has_completions = abilities.orders_memory = true;
  if (l.has(".multicast::cluster")) abilities.reaches_other_blocks = true;
}

}  // namespace warpcheck::machine::isa
