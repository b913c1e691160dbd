#include "machine/rendezvous.hpp"

#include <algorithm>

#include "machine/block.hpp"
#include "machine/definedness.hpp"

namespace warpcheck::machine {
namespace {

constexpr Path::State kWaiting = Path::State::at_collective;

void offer(const Op& op, const Warp& warp, Exchange& exchange, UndefinedBits& undefined) {
  const Value& offered = op.site->operands[kOffered];
  if (offered.type == Type::pred) {
    exchange.votes |= warp.predicate(offered.slot) & warp.active();
  } else if (warp.active() == kAllLanes && ptx::size_of(offered.type) == 4) {
    std::copy_n(warp.lanes<uint32_t>(offered.slot), kWarpSize, exchange.values.begin());
  } else {
    for (const int lane : EachLane(warp.active())) exchange.values[lane] = warp.bits_of(offered, lane);
  }
  const UndefinedBits* shadow_bits = warp.frame().shadow.find(offered.slot, warp.active());
  if (shadow_bits == nullptr) return;
  exchange.undefined = &undefined;
  for (const int lane : EachLane(shadow_bits->lanes & warp.active())) {
    undefined.bits[lane] = shadow_bits->bits[lane] & bits_in(offered.type);
    undefined.origins[lane] = shadow_bits->origins[lane];
    if (undefined.bits[lane] != 0) undefined.lanes |= lane_bit(lane);
  }
}

void finish(const Op& op, Warp& warp, const Exchange& exchange) {
  warp.frame().shadow.define(op.slots[kResult], warp.active());
  warp.frame().shadow.define(op.slots[kResultFlag], warp.active());
  reinterpret_cast<Finisher>(op.immediate)(op, warp, exchange);
}

bool are_alike(const Op& op, const Op& other) {
  return op.immediate == other.immediate && op.packed_mode == other.packed_mode &&
         (op.mode<Quorum>() != Quorum::all_at_one_op || &op == &other);
}

// The waiting lanes that can meet this one.
Lanes companions_of(const Warp& warp, const Op& op, int lane) {
  const PerLane<Lanes>& masks = warp.collectives.masks;
  Lanes alike = 0;
  for (const Path& path : warp.paths())
    alike |= path.state == kWaiting && are_alike(op, *path.op) ? path.lanes : 0;
  return lanes_where(alike & masks[lane], [&](int other) { return masks[other] == masks[lane]; });
}

void complete(Warp& warp, const Op& op, Lanes group) {
  Exchange exchange;
  UndefinedBits undefined;
  exchange.members.fill(group);
  const auto for_each_member = [&](auto action) {
    for (const Path& path : warp.paths()) {
      if (path.state != kWaiting || (path.lanes & group) == 0) continue;
      const Warp::View view(warp, *path.frame, path.lanes & group);
      action(*path.op);
    }
  };
  for_each_member([&](const Op& own) { offer(own, warp, exchange, undefined); });
  for_each_member([&](const Op& own) { finish(own, warp, exchange); });
  if (op.mode<Quorum>() == Quorum::masked_and_ordered) {
    warp.block().notify(&BlockObserver::on_lanes_synchronized, warp, group);
  }
  warp.collectives.suspects &= ~group;
  warp.release(kWaiting, group);
}

void report(const Warp& warp, const Path& path, Lanes lanes, MaskFault fault, Lanes culprits) {
  const Place place{warp, *path.frame, *path.op, path.lanes & lanes};
  const Lanes mask = warp.collectives.masks[first_lane(place.lanes)];
  warp.block().launch().notify(&Observer::on_mask_fault, place, fault, mask, culprits);
}

// Records the active lanes' masks. If one leaves out its own lane, that is reported, and the active lanes are
// used instead.
void take_masks(const Op& op, Warp& warp) {
  const auto* given = warp.lanes<Lanes>(op.slots[kMemberMask]);
  const Lanes active = warp.active();
  const Lanes strays = lanes_where(active, [&](int lane) { return !has_lane(given[lane], lane); });
  if (strays != 0) {
    warp.block().launch().notify(&Observer::on_mask_fault, Place{warp, warp.frame(), op, strays},
                                 MaskFault::lacks_own_lane, given[first_lane(strays)], strays);
  }
  for (const int lane : EachLane(active)) warp.collectives.masks[lane] = strays != 0 ? active : given[lane];
}

// Fills in the members if every active lane has its whole group here.
bool find_complete_groups(Warp& warp, Exchange& exchange) {
  const PerLane<Lanes>& masks = warp.collectives.masks;
  bool are_complete = true;
  for (Lanes rest = warp.active(); rest != 0;) {
    const Lanes mask = masks[first_lane(rest)];
    const Lanes group = lanes_where(rest & mask, [&](int lane) { return masks[lane] == mask; });
    for (const int lane : EachLane(group)) exchange.members[lane] = group;
    if ((mask & warp.active()) != group) warp.collectives.suspects |= group;
    are_complete = are_complete && (mask & warp.alive()) == group;
    rest &= ~group;
  }
  return are_complete;
}

// The usual case: all the lanes give one mask, and every lane that it names is here.
bool is_one_group(const Op& op, const Warp& warp) {
  const auto* masks = warp.lanes<Lanes>(op.slots[kMemberMask]);
  const Lanes mask = masks[first_lane(warp.active())];
  Lanes differences = 0;
  for (int lane = 0; lane < kWarpSize; ++lane) {
    differences |= (warp.active() & kLaneBits<Lanes>[lane]) != 0 ? masks[lane] ^ mask : 0;
  }
  return differences == 0 && (mask & warp.alive()) == warp.active();
}

}  // namespace

const Op* meet(const Op* op, Warp& warp) {
  if (warp.frame().shadow.any()) require_defined(*op, warp, op->site->operands[kMemberMask], Use::branch);
  Exchange exchange;
  if (is_one_group(*op, warp)) {
    exchange.members.fill(warp.active());
  } else {
    take_masks(*op, warp);
    if (!find_complete_groups(warp, exchange)) {
      warp.park(op, kWaiting);
      complete_collectives(warp, 0);
      return op;
    }
  }
  if (op->mode<Quorum>() == Quorum::masked) {
    UndefinedBits undefined;
    offer(*op, warp, exchange, undefined);
    finish(*op, warp, exchange);
  } else if (op->mode<Quorum>() == Quorum::masked_and_ordered) {
    for (Lanes rest = warp.active(); rest != 0; rest &= ~exchange.members[first_lane(rest)]) {
      warp.block().notify(&BlockObserver::on_lanes_synchronized, warp, exchange.members[first_lane(rest)]);
    }
  }
  return op + 1;
}

void complete_collectives(Warp& warp, Lanes just_exited) {
  for (Lanes rest = warp.lanes_in(kWaiting); rest != 0;) {
    const int lane = first_lane(rest);
    const Path path =
        *std::ranges::find_if(warp.paths(), [&](const Path& some) { return has_lane(some.lanes, lane); });
    const Lanes mask = warp.collectives.masks[lane];
    const Lanes group = companions_of(warp, *path.op, lane);
    rest &= ~group;
    if (group != (mask & warp.alive())) continue;
    // Some lanes went past with a different mask, and have now exited without coming back.
    if ((group & warp.collectives.suspects & path.lanes) != 0 && (mask & just_exited) != 0) {
      report(warp, path, group, MaskFault::disagrees, mask & just_exited);
    }
    complete(warp, *path.op, group);
  }
}

bool force_stuck_collectives(Warp& warp) {
  const Lanes waiting = warp.lanes_in(kWaiting);
  if (waiting == 0 || (waiting | warp.lanes_in(Path::State::at_barrier)) != warp.alive()) return false;
  // The lanes with the lowest program counter are the ones that the others did not wait for.
  const Path* first = nullptr;
  for (const Path& path : warp.paths()) {
    if (path.state == kWaiting && (first == nullptr || std::less()(path.op, first->op))) first = &path;
  }
  const Path path = *first;
  const int lane = first_lane(path.lanes);
  const Lanes group = companions_of(warp, *path.op, lane);
  const Lanes missing = warp.collectives.masks[lane] & warp.alive() & ~group;
  const bool disagrees = (warp.collectives.suspects & group) != 0;
  report(warp, path, group, disagrees ? MaskFault::disagrees : MaskFault::names_absent_lane, missing);
  complete(warp, *path.op, group);
  return true;
}

}  // namespace warpcheck::machine
