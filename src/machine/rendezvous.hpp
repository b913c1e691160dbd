// How lanes meet for a shuffle, a vote or any other instruction with a member mask. They may arrive at
// different times, and at different instructions of the same kind.
#pragma once

#include "machine/warp.hpp"

namespace warpcheck::machine {

// What the lanes brought.
struct Exchange {
  PerLane<uint64_t> values;
  Lanes votes = 0;         // In their place, if the lanes brought predicates.
  PerLane<Lanes> members;  // For each lane, those that took part with it.
  const Taint* taint = nullptr;
};

// Gives the active lanes their results. Its op's `immediate` points to it.
using Finisher = void (*)(const Op&, Warp&, const Exchange&);

// Where a collective op keeps its operands. Inputs of the instruction's own follow.
enum CollectiveOperand { kResult, kResultFlag, kMemberMask, kOffered, kFirstOwnOperand };

// Which lanes must come.
enum class Quorum : uint8_t { masked, masked_and_ordered, all_at_one_op };

const Op* meet(const Op* op, Warp& warp);

// Lets go the groups that are no longer waiting for anyone.
void complete_collectives(Warp& warp, Lanes just_exited);

// With nothing else left to run: reports the lanes that wait in vain, and lets them go. True if any did.
bool force_stuck_collectives(Warp& warp);

}  // namespace warpcheck::machine
