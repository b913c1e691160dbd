// The self-test's kernel, in OpenCL C. CUDA supplies the same words. It follows launch.h, and needs
// MOST_MEMBERS, the size of the largest group.
#ifdef __OPENCL_C_VERSION__
#define FUNCTION static
#define KERNEL(name) kernel void name(struct Launch asked, global unsigned* memory, WC_CHECKS())
#define GLOBAL global
#define LOCAL local
#endif

FUNCTION unsigned has_fault(unsigned faults, enum Category category) { return faults >> category & 1; }

FUNCTION GLOBAL unsigned* words_of(GLOBAL unsigned* memory, unsigned item) {
  return memory + kHeaderWords + item * kItemWords;
}

// Where a work-item should be along one axis. Only its global id and a size that the driver picked are the
// device's word, so that one wrong answer fails one category.
struct Place {
  unsigned position;
  unsigned whole_group;
  unsigned group;
  unsigned group_size;
  unsigned member;
};

FUNCTION struct Place place_along(unsigned axis, unsigned items, unsigned group, unsigned offset) {
#if __OPENCL_C_VERSION__ >= 200
  const unsigned picked = get_enqueued_local_size(axis);
#else
  const unsigned picked = get_local_size(axis);
#endif
  struct Place place;
  place.position = (get_global_id(axis) - offset) % items;
  place.whole_group = group != 0 ? group : max(picked, 1U);
  place.group = place.position / place.whole_group;
  place.group_size = min(place.whole_group, items - place.group * place.whole_group);
  place.member = place.position % place.whole_group;
  return place;
}

// An injected fault adds 1 to an answer, reads ahead of a barrier, or loses an update.
KERNEL(selftest) {
  LOCAL unsigned short letters[MOST_MEMBERS];
  LOCAL unsigned arrivals;
  LOCAL unsigned highest_member;
  LOCAL unsigned claim;
  LOCAL unsigned claimants;
  const unsigned faults = asked.faults;

#ifdef __OPENCL_C_VERSION__
  const unsigned dimensions = get_work_dim() + has_fault(faults, kWorkDimension);
  WC_EXPECT_IN("work-dimension", dimensions == asked.dimensions);
#endif

  // Each work-item swaps messages with its mirror image in the group.
  unsigned items = 1;
  unsigned item = 0;
  unsigned mirror = 0;
  unsigned members = 1;
  unsigned member = 0;
  for (unsigned axis = 0; axis < 3; ++axis) {
    const unsigned size = asked.items[axis];
    const struct Place expected = place_along(axis, size, asked.group[axis], asked.offset[axis]);

    const size_t global_size = get_global_size(axis) + has_fault(faults, kGlobalSize);
    WC_EXPECT_IN("global-size", global_size == size, "along axis {}", axis);
    const size_t local_size = get_local_size(axis) + has_fault(faults, kLocalSize);
    WC_EXPECT_IN("local-size", local_size == expected.group_size, "along axis {}", axis);
    const size_t groups = get_num_groups(axis) + has_fault(faults, kNumberOfGroups);
    WC_EXPECT_IN("number-of-groups", groups == (size - 1) / expected.whole_group + 1, "along axis {}", axis);
    const size_t global_id = get_global_id(axis) + has_fault(faults, kGlobalId);
    WC_EXPECT_IN("global-id", global_id - asked.offset[axis] < size, "along axis {}", axis);
    const size_t local_id = get_local_id(axis) + has_fault(faults, kLocalId);
    WC_EXPECT_IN("local-id", local_id == expected.member, "along axis {}", axis);
    const size_t group_id = get_group_id(axis) + has_fault(faults, kGroupId);
    WC_EXPECT_IN("group-id", group_id == expected.group, "along axis {}", axis);
#ifdef __OPENCL_C_VERSION__
    const size_t offset = get_global_offset(axis) + has_fault(faults, kWorkOffset);
    WC_EXPECT_IN("work-offset", offset == asked.offset[axis], "along axis {}", axis);
#endif
#if __OPENCL_C_VERSION__ >= 200
    const size_t enqueued = get_enqueued_local_size(axis) + has_fault(faults, kEnqueuedLocalSize);
    WC_EXPECT_IN("enqueued-local-size", enqueued == expected.whole_group, "along axis {}", axis);
#endif

    atomic_max(memory + kPickedGroup + axis, has_fault(faults, kPickedGroupSize) ? 1 : expected.whole_group);
    item += items * expected.position;
    mirror += items * (expected.position + expected.group_size - 1 - 2 * expected.member);
    items *= size;
    member += members * expected.member;
    members *= expected.group_size;
  }
  if (item != 0 || !has_fault(faults, kGlobalId)) words_of(memory, item)[kHasRun] = 1;

  const unsigned ticket = atomic_add(memory + kTickets, item != 0 || !has_fault(faults, kGlobalAtomics));
  if (WC_EXPECT_IN("global-atomics", ticket < items)) words_of(memory, ticket)[kTicketWasDrawn] = 1;
  atomic_max(memory + kHighestItem, item);
  if (atomic_cmpxchg(memory + kClaim, 0, item + 1) == 0) atomic_add(memory + kClaimants, 1);

  const unsigned own_letter = member % MOST_MEMBERS;
  const unsigned mirror_letter = (members - 1 - member) % MOST_MEMBERS;
  unsigned short letter = has_fault(faults, kLocalBarrier) ? letters[mirror_letter] : 0;
  letters[own_letter] = (unsigned short)(item + 1);
  if (member == 0) arrivals = highest_member = claim = claimants = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (!has_fault(faults, kLocalBarrier)) letter = letters[mirror_letter];
  WC_EXPECT_IN("local-barrier", letter == (unsigned short)(mirror + 1));

  atomic_add(&arrivals, member != 0 || !has_fault(faults, kLocalAtomics));
  atomic_max(&highest_member, member);
  if (atomic_cmpxchg(&claim, 0, member + 1) == 0) atomic_add(&claimants, 1);

  unsigned message = has_fault(faults, kGlobalBarrier) ? words_of(memory, mirror)[kMessage] : 0;
  words_of(memory, item)[kMessage] = item + 1;
  barrier(CLK_GLOBAL_MEM_FENCE);
  if (!has_fault(faults, kGlobalBarrier)) message = words_of(memory, mirror)[kMessage];
  WC_EXPECT_IN("global-barrier", message == mirror + 1);

  barrier(CLK_LOCAL_MEM_FENCE);
  WC_EXPECT_IN("local-atomics", arrivals == members);
  WC_EXPECT_IN("local-atomics", highest_member == members - 1);
  WC_EXPECT_IN("local-atomics", claimants == 1);
}
