// How lanes meet for a shuffle, a vote or any other instruction with a member mask. They may arrive at
// different times, and at different instructions of the same kind.
#pragma once

#include "machine/warp.hpp"

namespace warpcheck::machine {

// The values that the lanes of a collective instruction offer to each other.
struct Exchange {
  PerLane<uint64_t> values;
  Lanes votes = 0;         // Used instead of `values` if the lanes offer predicates.
  PerLane<Lanes> members;  // For each lane, those that took part with it.
  const UndefinedBits* undefined = nullptr;
};

// Gives the active lanes their results. The `immediate` of a collective op points to its finisher.
using Finisher = void (*)(const Op&, Warp&, const Exchange&);

// The positions of a collective op's operands. Any inputs that are special to the instruction come last.
enum CollectiveOperand { kResult, kResultFlag, kMemberMask, kOffered, kFirstOwnOperand };

// Which lanes must arrive before the op completes, and whether it orders their memory accesses.
enum class Quorum : uint8_t { masked, masked_and_ordered, all_at_one_op };

const Op* meet(const Op* op, Warp& warp);

// Releases the groups that are no longer waiting for any lane.
void complete_collectives(Warp& warp, Lanes just_exited);

// Call this when nothing else can run. It reports lanes that wait in vain and releases them, and returns
// whether there were any.
bool force_stuck_collectives(Warp& warp);

}  // namespace warpcheck::machine
