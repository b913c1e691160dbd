#include "detect/stale_waits.hpp"

namespace warpcheck::detect {

void StaleWaits::note(const Place& wait, const machine::Completion& seen) {
  if (seen.is_of_warpgroup()) return;
  auto& waits = wait.warp.block().extension<StaleWaits>();
  Seen& earlier = waits.latest_[hash_of(wait.warp.index(), line_of(wait), seen.counter)];
  if (earlier.phases != seen.count) earlier = {seen.count};
  std::vector<const machine::Site*>& stale = waits.stale_.at(wait.warp.index());
  stale.clear();
  if ((earlier.lanes & wait.lanes) != 0) stale = wait.stack();
  earlier.lanes |= wait.lanes;
}

void StaleWaits::explain(Finding& finding, const machine::Block& block, uint32_t warp,
                         const Reporter& reporter) {
  const auto* waits = block.find_extension<StaleWaits>();
  if (waits == nullptr || waits->stale_.at(warp).empty()) return;
  finding.notes.emplace_back(
      "the reader's wait returned at once, for a phase that it had already waited for");
  finding.related.push_back({"waited", reporter.stack_of(waits->stale_.at(warp))});
  finding.help = "the parity of a wait is phase % 2, where each mbarrier counts its own phases from 0";
}

}  // namespace warpcheck::detect
