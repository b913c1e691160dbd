#include "detect/race/shared_shadow.hpp"

namespace warpcheck::detect {

// A thread may have synchronised since it read, and its read must not replace another thread's on the
// strength of that. So the reads are recorded under program order alone. The present order is safe to use
// only where warps always synchronise as a whole.
void SharedShadow::record_postponed_reads(const HappensBefore& order) {
  HappensBefore program_order;
  const bool has_few_peers = most_peers_ == WordCheck::kFewPeers;
  if (!has_few_peers) program_order.start(block_.linear_index(), block_.launch().warps_per_block());
  std::vector<Conflict> conflicts;
  postponed_.take_all([&](const LoggedRead& read) {
    check_access(read.access, read.offsets(), starting_at(0), has_few_peers ? order : program_order,
                 {.most_peers = most_peers_, .takes_shortcuts = true, .takes_locks = false}, conflicts);
  });
  assert(conflicts.empty() && "only reads of unwritten arrays are postponed");
}

}  // namespace warpcheck::detect
