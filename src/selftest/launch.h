// What the self-test's host and kernel agree on. Written in what C++ and OpenCL C share.
#ifndef WARPCHECK_SELFTEST_LAUNCH_H
#define WARPCHECK_SELFTEST_LAUNCH_H

enum Category {
  kBuild,
  kLaunch,
  kWorkDimension,
  kGlobalSize,
  kWorkOffset,
  kLocalSize,
  kEnqueuedLocalSize,
  kNumberOfGroups,
  kGlobalId,
  kLocalId,
  kGroupId,
  kGlobalBarrier,
  kLocalBarrier,
  kGlobalAtomics,
  kLocalAtomics,
  kPickedGroupSize,
  kCategoryCount,
};

// What the host asked for. Past its dimensions, sizes are 1 and offsets 0.
struct Launch {
  unsigned dimensions;
  unsigned items[3];
  unsigned group[3];  // All 0 if the driver picks.
  unsigned offset[3];
  unsigned faults;  // A bit for each category that is made to fail.
};

// The kernel's memory, which starts as zeros: these words, and then those of each work-item.
enum { kTickets, kHighestItem, kClaim, kClaimants, kPickedGroup, kHeaderWords = kPickedGroup + 3 };
enum { kHasRun, kTicketWasDrawn, kMessage, kItemWords };

#endif
